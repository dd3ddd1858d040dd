"""Nothing is cut off in a narrow dock on a small screen."""

from qtpy.QtWidgets import QAbstractButton, QLabel

from napari_aam.viewer.widgets.panel import Fold, ShortLabel


def clipped(dock):
    """The buttons and labels that have less room than their text, or stick out of the dock."""
    for widget in dock.findChildren(QAbstractButton) + dock.findChildren(QLabel):
        if widget.isVisible() and widget.text() and not isinstance(widget, ShortLabel):
            wraps = isinstance(widget, QLabel) and widget.wordWrap()
            is_narrow = not wraps and widget.width() < widget.minimumSizeHint().width()
            is_low = wraps and widget.height() < widget.heightForWidth(widget.width())
            if is_narrow or is_low or widget.mapTo(dock, widget.rect().topRight()).x() > dock.width():
                yield widget.text()


def test_every_step_fits_290_pixels_with_its_folds_open(hands, sample_folder):
    hands.handle.open(sample_folder("ring", 3, annotated=2))
    hands.resize_dock(290)
    for fold in hands.dock.findChildren(Fold):
        fold.set_open(True)
    for title, step in hands.dock.steps.items():
        hands.dock.show_step(title)
        hands.settle()
        hands.settle()  # layouts take a turn of the event loop for each level of folds
        assert step.width() <= hands.dock.tabs.currentWidget().viewport().width(), title
        assert list(clipped(hands.dock)) == [], title
    assert hands.dock.width() == 290
    table = hands.dock.steps["Review"].table
    assert table.columnWidth(0) > table.fontMetrics().horizontalAdvance("ring01.png")
    assert hands.dock.minimumSizeHint().height() < 500
    assert hands.window.height() <= 768
    assert len(hands.dock.steps) <= 6
