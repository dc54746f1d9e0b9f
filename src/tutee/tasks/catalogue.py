"""Every kind of task, by the name that study files use."""

from tutee.tasks.games.connect_four import ConnectFour
from tutee.tasks.games.tic_tac_toe import TicTacToe
from tutee.tasks.parity import Parity
from tutee.tasks.settings import TaskSettings

TASKS: dict[str, type[TaskSettings]] = {
    "parity": Parity,
    "tic-tac-toe": TicTacToe,
    "connect-four": ConnectFour,
}
