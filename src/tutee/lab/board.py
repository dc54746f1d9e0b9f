"""A game's board, whose cells are the buttons for moves."""

from htmltools import Tag, TagList, tags

from tutee.lab.runs import Match
from tutee.tasks.games.task import Position

_ENDINGS = {
    "opponent": "You completed a line.",
    "agent": "The champion completed a line.",
    "none": "A draw.",
}


def introduction(match: Match) -> Tag:
    """Who the rival is."""
    champion, share, _ = match
    aim = "to win" if share == 0 else "to lose" if share == 1 else "mixed"
    who = f"Champion of generation {champion.generation}, fitness {champion.fitness:.3f}"
    return tags.p(f"{who}. Its aim was {aim}.")


def board(position: Position, moves: int) -> TagList:
    """The position, and whose turn it is. `moves` is how many the game has."""
    columns = len(position.board[0])
    numbers = [number for row in position.board for number in row]
    # Counted by rows, a cell's place modulo the number of moves is its square, or else its column.
    cells = (_cell(number, at % moves, position) for at, number in enumerate(numbers))
    return TagList(
        tags.div(*cells, class_="board", style=f"--columns: {columns}"),
        tags.p(
            "Your move. You play dark." if position.legal else _ENDINGS[position.winner],
            class_="turn",
        ),
    )


def _cell(number: int, move: int, position: Position) -> Tag:
    side = "free" if not number else "yours" if number % 2 else "its"
    return tags.button(
        number or None,
        {"aria-label": f"move {move}, {side}", "data-move": move},
        class_=f"{side} last" if number == len(position.moves) > 0 else side,
        disabled=move not in position.legal,
        onclick=f"Shiny.setInputValue('move', {move}, {{priority: 'event'}})",
    )
