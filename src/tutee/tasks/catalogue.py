"""Every kind of task, by the name that study files use."""

from tutee.tasks.games.connect_four import ConnectFour
from tutee.tasks.games.tic_tac_toe import TicTacToe
from tutee.tasks.gymnasium.settings import Gymnasium
from tutee.tasks.parity import Parity
from tutee.tasks.python.settings import Python
from tutee.tasks.settings import TaskSettings
from tutee.tasks.table.settings import Table

TASKS: dict[str, type[TaskSettings]] = {
    "parity": Parity,
    "tic-tac-toe": TicTacToe,
    "connect-four": ConnectFour,
    "table": Table,
    "gymnasium": Gymnasium,
    "python": Python,
}
