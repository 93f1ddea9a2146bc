"""Houdini's dark greys and its orange. Sizes follow the font, and so Houdini's UI scale."""

from __future__ import annotations

from synapse.panel.qt import QtGui

WELL, GROUND, CARD, RAISED, LINE = "#202020", "#2b2b2b", "#363636", "#484848", "#555555"
CHOSEN = "#54452c"
TEXT, QUIET, BRIGHT = "#d4d4d4", "#a0a0a0", "#f2f2f2"
ACCENT, LINK, GOOD, BAD = "#f0a23c", "#8cbcf0", "#8fce8a", "#f08a7c"


def mono_family() -> str:
    return QtGui.QFontDatabase.systemFont(QtGui.QFontDatabase.SystemFont.FixedFont).family()


def document_style() -> str:
    return f"""
a {{ color: {LINK}; text-decoration: none; }}
p {{ margin-top: 3px; margin-bottom: 3px; }}
h1, h2, h3, h4 {{ font-size: medium; color: {BRIGHT}; margin-top: 8px; margin-bottom: 2px; }}
ul, ol {{ margin-top: 2px; margin-bottom: 2px; }}
code, pre {{ font-family: "{mono_family()}"; }}
pre {{ white-space: pre-wrap; background-color: {WELL}; margin-top: 6px; margin-bottom: 6px; }}
th, td {{ padding: 2px 10px 2px 0; }}
th {{ text-align: left; color: {BRIGHT}; }}
.old, .quiet {{ color: {QUIET}; }}
.new, .pass {{ color: {GOOD}; }}
.warn {{ color: {ACCENT}; }}
.fail {{ color: {BAD}; }}
"""


def style_sheet(line_height: int) -> str:
    small, gap = max(3, line_height // 5), max(6, line_height * 2 // 5)
    return f"""
QWidget {{ background: transparent; color: {TEXT}; }}
#panel, QMenu, QToolTip, QComboBox QAbstractItemView, QFileDialog {{ background: {GROUND}; color: {TEXT}; }}
#bar, #tabs {{ background: {WELL}; }}
#title {{ color: {BRIGHT}; font-weight: bold; }}
#quiet {{ color: {QUIET}; }}
#trouble {{ color: {BAD}; }}
#asked {{ background: #3b4350; border-radius: {gap}px; }}
#card, #waiting, #problem {{ background: {CARD}; border-radius: {small}px; border-left: 3px solid {GOOD}; }}
#problem {{ border-left-color: {BAD}; }}
#waiting {{ border-left-color: {ACCENT}; }}
#approval {{ background: #40372a; border-top: 2px solid {ACCENT}; }}
#notice {{ background: {CARD}; }}
QTextBrowser {{ border: none; }}
QLineEdit, QPlainTextEdit, QComboBox, QListWidget {{
    background: {WELL}; border: 1px solid {RAISED}; border-radius: {small}px; padding: {small}px;
    selection-background-color: #6b5026; selection-color: {BRIGHT};
}}
QLineEdit:focus, QPlainTextEdit:focus, QComboBox:focus, QListWidget:focus {{ border-color: #a87a36; }}
QLineEdit:disabled, QComboBox:disabled {{ color: #787878; }}
QListWidget {{ outline: none; }}
QMenu::item:selected {{ background: {CHOSEN}; color: {BRIGHT}; }}
#code {{ font-family: "{mono_family()}"; }}
QPushButton {{
    background: {RAISED}; border: 1px solid {RAISED}; border-radius: {small}px;
    padding: {small}px {gap}px; outline: none;
}}
QPushButton:hover, QPushButton:checked {{ background: #5a5a5a; color: {BRIGHT}; }}
#flat, #halt {{ background: transparent; border-color: transparent; }}
#flat:hover, #halt:hover, #flat:checked {{ background: {RAISED}; }}
#flat:checked {{ color: {ACCENT}; }}
#flat::menu-indicator {{ width: 0; }}
#halt {{ color: {BAD}; }}
#primary {{ background: {ACCENT}; border-color: {ACCENT}; color: #1c1c1c; font-weight: bold; }}
QPushButton:focus, #flat:focus, #halt:focus, #primary:focus {{ border-color: {BRIGHT}; }}
QPushButton:disabled, #primary:disabled {{ background: #3c3c3c; border-color: #3c3c3c; color: #808080; }}
#flat:disabled {{ background: transparent; border-color: transparent; color: #808080; }}
QTabWidget::pane {{ border: none; }}
QTabBar {{ outline: none; }}
QTabBar::tab {{
    background: transparent; color: {QUIET}; padding: {gap}px {small + 1}px; min-width: 0; margin: 0;
    border: none; border-bottom: 2px solid transparent;
}}
QTabBar::tab:hover {{ color: {TEXT}; }}
QTabBar::tab:selected {{ color: {BRIGHT}; border-bottom-color: {ACCENT}; }}
QTabBar::tab:selected:focus {{ background: {CARD}; }}
QTabBar QToolButton {{ background: {RAISED}; border: none; }}
QScrollArea {{ border: none; }}
QScrollBar:vertical {{ background: transparent; width: {gap + 2}px; margin: 0; border: none; }}
QScrollBar::handle:vertical {{ background: {LINE}; border-radius: {small}px; min-height: {4 * gap}px; margin: 1px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ height: 0; width: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QSplitter::handle:vertical {{ height: {small + 2}px; background: {GROUND}; image: none; }}
QSplitter::handle:hover {{ background: {RAISED}; }}
QProgressBar {{ background: {WELL}; border: none; border-radius: 2px; max-height: 4px; }}
QProgressBar::chunk {{ background: {ACCENT}; border-radius: 2px; }}
"""
