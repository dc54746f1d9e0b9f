import pytest

from tutee.study.execution import work


@pytest.fixture
def made(monkeypatch):
    """The (first, end) of every piece that this process makes."""
    pieces, make = [], work._piece

    def noting(order, batch):
        piece = make(order, batch)
        pieces.append((piece.first, piece.end))
        return piece

    monkeypatch.setattr(work, "_piece", noting)
    return pieces
