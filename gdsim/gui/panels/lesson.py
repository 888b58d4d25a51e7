"""The page of the open lesson, with its buttons."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, Qt, QUrl, Signal
from PySide6.QtGui import QMouseEvent, QTextDocument
from PySide6.QtWidgets import QTextBrowser

from gdsim.gui.display import Display, Panel
from gdsim.gui.theme import Theme, mixed
from gdsim.gui.typeset import picture, typeset
from gdsim.gui.widgets import Readout, button, column, described, label, plain, row, tool
from gdsim.lessons import Page, Span, paragraphs
from gdsim.tasks.jobs import Job
from gdsim.workspace.signals import subscribe

TYPE_SIZE = 14


class LessonText(QTextBrowser):
    """A click anywhere in the row of an answer chooses it. Its link is for the keyboard."""

    answered = Signal(int)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        at = event.position() + QPointF(0, self.verticalScrollBar().value())
        cursor = self.cursorForPosition(event.position().toPoint())
        table = cursor.currentTable() if event.button() == Qt.MouseButton.LeftButton else None
        if table and self.document().documentLayout().frameBoundingRect(table).contains(at):
            self.answered.emit(table.cellAt(cursor).row())
        else:
            super().mouseReleaseEvent(event)


class LessonPanel(Panel):
    def __init__(self, display: Display) -> None:
        super().__init__(display)
        self._lesson = lesson = self.workspace.lesson
        self._shown: tuple[Page | None, Theme] = None, self.theme
        self._svgs: dict[Span, str] = {}
        self.title, self.place = Readout("heading"), label(role="note")
        self.leave_button = tool(
            "✕", "Leave the lesson", "Leave the lesson and return to your own work.", lesson.leave
        )
        self.text = described(LessonText(openLinks=False), "Lesson")
        self.text.setToolTip("")
        self.text.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.text.anchorClicked.connect(lambda link: lesson.answer(int(link.path())))
        self.text.answered.connect(lesson.answer)
        self.back = button("Back", "The page before (Page Up)", lesson.go_back)
        self.run = button("Run", "Play this page's race from the start.", lesson.play)
        self.next = button("Next", "The next page (Page Down)", lesson.go_on, "primary")
        tip = "Try settings that meet the goal. Undo brings yours back."
        self.solution = button("Show solution", tip, lesson.show_solution)
        self.place.setAlignment(Qt.AlignmentFlag.AlignCenter)
        bottom = row(self.back, (self.place, 1), self.run, self.next)
        self.setLayout(
            column(row((self.title, 1), self.leave_button), (self.text, 1), self.solution, bottom, margin=8)
        )
        subscribe(self._write, lesson.changed, lesson.staged)
        subscribe(lambda: self._write() if self.theme != self._shown[1] else None, display.look_changed)

    def _typeset(self, page: Page) -> Job[None]:
        for _, span in page.formulas():
            self._svgs[span] = yield from typeset(span.text, inline=span.kind == "math")

    def _write(self) -> None:
        state = self._lesson
        if not state.lesson:
            return
        page, theme, last = state.page, self.theme, state.number + 1 == len(state.lesson.pages)
        if page is not self._shown[0]:
            self.workspace.scheduler.start(self, self._typeset(page), lambda _: self._write())
        self._shown = page, theme
        self.title.setText(state.lesson.title)
        self.place.setText(f"{state.number + 1} of {len(state.lesson.pages)}")
        self.back.setEnabled(state.number > 0)
        self.next.setText("Finish" if last else "Next")
        self.run.setEnabled(state.started or not page.question)
        self.solution.setVisible(bool(page.challenge))
        self.solution.setEnabled(not state.is_solved)
        self.text.document().clear()
        self.text.document().setDefaultFont(theme.font(TYPE_SIZE))
        parts = [f"<h3>{plain(page.title)}</h3>", self._html(page.text)]
        if page.challenge:
            parts.append(f"<p><b>Goal:</b> {plain(page.challenge.goal)}</p>")
        if state.judgement:
            why = state.judgement.message
            parts.append(f"<p>{_verdict(state.is_solved, 'Done!', 'Not yet.', theme)}{plain(why)}</p>")
        if page.question:
            parts += [self._html(page.question, "font-weight:600"), self._choices()]
        if state.finished and (not page.challenge or state.is_solved):
            if state.chosen is not None:
                parts.append(f"<p>{_verdict(state.chosen == page.answer, 'Right.', 'Not so.', theme)}</p>")
            parts.append(self._html(page.explanation))
        size = round(TYPE_SIZE * theme.scale)
        body = "".join(parts).replace(" %", "&nbsp;%")
        self.text.setHtml(f'<body style="font-size:{size}px">{body}</body>')
        if state.finished and (page.question or page.challenge):
            self.text.verticalScrollBar().setValue(self.text.verticalScrollBar().maximum())
            self.text.scrollToAnchor("verdict")

    def _choices(self) -> str:
        state, theme, rows = self._lesson, self.theme, []
        for index, choice in enumerate(state.page.choices):
            right = state.finished and index == state.page.answer
            strength = 0.22 if right or index == state.chosen else 0.06
            background = mixed(theme.paper, theme.good if right else theme.accent, strength)
            text = f"<b>{'✓' if right else index + 1}</b>&nbsp; {self._inline(paragraphs(choice)[0])}"
            link = f'<a href="choice:{index}" style="text-decoration:none; color:{theme.ink}">{text}</a>'
            rows.append(f'<tr><td bgcolor="{background.name()}">{text if state.started else link}</td></tr>')
        return f'<table width="100%" cellpadding="5" cellspacing="3">{"".join(rows)}</table>'

    def _html(self, text: str, style: str = "") -> str:
        return "".join(f'<p style="{style}">{self._inline(spans)}</p>' for spans in paragraphs(text))

    def _inline(self, spans: Sequence[Span]) -> str:
        looks = {"text": "{}", "bold": "<b>{}</b>", "italic": "<i>{}</i>", "math": "{}"}
        looks["display"] = '</p><p align="center">{}</p><p>'
        parts = (self._image(span) if span.is_formula else plain(span.text) for span in spans)
        return "".join(looks[span.kind].format(part) for span, part in zip(spans, parts, strict=True))

    def _image(self, span: Span) -> str:
        theme, svg = self.theme, self._svgs.get(span)
        if not svg:
            return "…" if svg is None else plain(span.text)
        image = picture(
            svg, theme.ink, 1.12 * TYPE_SIZE * theme.scale, self.devicePixelRatioF(), centred=True
        )
        name, size = QUrl(f"maths:{image.cacheKey()}"), image.deviceIndependentSize()
        self.text.document().addResource(QTextDocument.ResourceType.ImageResource, name, image)
        width = min(size.width(), self.width() - 40)
        return f'<img src="{name.toString()}" width="{width:.0f}" style="vertical-align:middle">'


def _verdict(good: bool, if_good: str, if_bad: str, theme: Theme) -> str:
    colour, word = (theme.good, if_good) if good else (theme.danger, if_bad)
    return f'<a name="verdict"><b style="color:{colour}">{word}</b></a> '
