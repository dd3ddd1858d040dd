"""A sortable table that stays quick with many thousands of rows."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from qtpy.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QStyledItemDelegate, QTableView

from napari_aam.viewer.widgets.panel import tooltip
from napari_aam.viewer.widgets.short_names import shortened, word_counts

_PADDING = 12  # screen pixels that a cell keeps free around its text
TableRow = tuple[Any, ...]  # the value that a click on it reports, then its cells


class _Rows(QAbstractTableModel):
    """The first column sorts as the rows were given. Blank cells come last."""

    def __init__(self, titles: Sequence[str]) -> None:
        super().__init__()
        self.titles = titles
        self.given: list[TableRow] = []
        self.rows: list[TableRow] = []
        self._order = (0, False)

    def rowCount(self, parent: Any = None) -> int:
        return 0 if parent is not None and parent.isValid() else len(self.rows)

    def columnCount(self, parent: Any = None) -> int:
        return len(self.titles)

    def headerData(self, section: int, orientation: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        is_title = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.titles[section] if is_title else None

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        cell = self.rows[index.row()][index.column() + 1]
        text = "" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else str(cell)
        return text if role == Qt.ItemDataRole.DisplayRole else text and tooltip(text)

    def sort(self, column: int, order: Any = Qt.SortOrder.AscendingOrder) -> None:
        self._order = (column, order == Qt.SortOrder.DescendingOrder)
        self.fill(self.given)

    def fill(self, given: list[TableRow]) -> None:
        (column, descending), self.given = self._order, given
        rows = given[::-1] if descending else given
        if column > 0:
            filled = [row for row in given if row[column + 1] is not None]
            blank = [row for row in given if row[column + 1] is None]
            rows = sorted(filled, key=lambda row: row[column + 1], reverse=descending) + blank
        if len(rows) != len(self.rows):
            self.beginResetModel()
            self.rows = rows
            self.endResetModel()
        elif rows != self.rows:
            self.rows = rows
            self.dataChanged.emit(self.index(0, 0), self.index(len(rows) - 1, len(self.titles) - 1))


class _Sentence(QStyledItemDelegate):
    """A cell that is too long keeps its start."""

    def initStyleOption(self, option: Any, index: Any) -> None:
        super().initStyleOption(option, index)
        option.textElideMode = Qt.TextElideMode.ElideRight


class _Name(QStyledItemDelegate):
    """A name that is too long keeps the words in which it differs from the other rows'."""

    def __init__(self, table: "Table") -> None:
        super().__init__(table)
        self._table, self._counts = table, Counter[str]()
        self._counted: tuple[object, set[str]] = None, set()

    def initStyleOption(self, option: Any, index: Any) -> None:
        super().initStyleOption(option, index)
        metrics, room = option.fontMetrics, self._table.columnWidth(0) - _PADDING
        if (rows := self._table.rows) is not self._counted[0]:
            if (names := {row[1] for row in rows}) != self._counted[1]:
                self._counts = word_counts(names)
            self._counted = rows, names
        option.text = shortened(
            option.text, self._counts, lambda text: metrics.horizontalAdvance(text) <= room
        )


class Table(QTableView):
    """If it `lists_images`, the first column holds their names."""

    def __init__(
        self,
        titles: Sequence[str],
        on_click: Callable[[Any], Any],
        sorted_by: int = 0,
        ends_in_text: bool = False,
        lists_images: bool = False,
    ) -> None:
        super().__init__()
        self._rows, self._current = _Rows(titles), None
        self._state: Any = None
        self.setModel(self._rows)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the canvas
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # names differ at their ends
        self.setMinimumHeight(90)
        across, down = self.horizontalHeader(), self.verticalHeader()
        assert across is not None
        assert down is not None
        down.hide()
        down.setDefaultSectionSize(self.fontMetrics().height() + 6)
        for place, title in enumerate(titles):
            across.resizeSection(
                place, max(self.fontMetrics().horizontalAdvance(title) + 24, 76 if len(titles) < 5 else 0)
            )
        across.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        if ends_in_text:
            across.setSectionResizeMode(len(titles) - 1, QHeaderView.ResizeMode.Stretch)
            self.setItemDelegateForColumn(len(titles) - 1, _Sentence(self))
        if lists_images:
            self.setItemDelegateForColumn(0, _Name(self))
        across.setHighlightSections(False)
        self.setSortingEnabled(True)
        self.sortByColumn(sorted_by, Qt.SortOrder.AscendingOrder)
        self.clicked.connect(lambda index: on_click(self.rows[index.row()][0]))
        across.sortIndicatorChanged.connect(lambda *_: self.fill(self._rows.given, self._current))

    def sizeHint(self) -> QSize:
        """Low, so that a step shrinks its table before it needs a scroll bar of its own."""
        return QSize(super().sizeHint().width(), self.minimumHeight())

    @property
    def rows(self) -> list[TableRow]:
        return self._rows.rows

    def fill(self, rows: list[TableRow], current: Any = None) -> None:
        """Show `rows`, with the one that gives `current` selected."""
        self._rows.fill(rows)
        self._select(current)

    def follow(self, state: Any, rows: Callable[[], Sequence[TableRow]], current: Any) -> None:
        """Like `fill`, for rows that are slow to make and change only when `state` does."""
        if state != self._state:
            self._state = state
            self.fill(list(rows()), current)
        elif current != self._current:
            self._select(current)

    def _select(self, current: Any) -> None:
        place = next((place for place, row in enumerate(self.rows) if row[0] == current), None)
        index = QModelIndex() if place is None else self._rows.index(place, 0)
        self.setAutoScroll(current != self._current)
        self._current = current
        if index != self.currentIndex():
            self.setCurrentIndex(index)
