"""A lesson, a page at a time: read, predict, watch, and then the explanation."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QImage, QTextDocument
from PySide6.QtWidgets import QTextBrowser, QWidget

from gdsim.experiment import Experiment
from gdsim.gui.history import History
from gdsim.gui.player import Player
from gdsim.gui.theme import mixed
from gdsim.gui.typeset import picture, typeset
from gdsim.gui.widgets import Readout, button, column, described, label, plain, row, tool
from gdsim.lessons import Judgement, Lesson, Page, Span, paragraphs
from gdsim.tasks.jobs import Job
from gdsim.view import View

# A page's run takes about this many seconds to play.
RUN_SECONDS = 5
TYPE_SIZE = 14


class LessonPanel(QWidget):
    # A lesson began or ended.
    toggled = Signal()
    # A page's experiment is on show, or again the user's own.
    staged = Signal()

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self.lesson: Lesson | None = None
        self.number = 0
        # The user's own work, to give back afterwards.
        self.put_aside: tuple[Experiment, History, float] | None = None
        self.chosen: int | None = None
        self.started = self.finished = self._revealed = False
        self._judged: Judgement | None = None
        self._svgs: dict[tuple[str, bool], str] = {}
        self.title, self.place = Readout("heading"), label(role="note")
        self.leave_button = tool(
            "✕", "Leave the lesson", "Leave the lesson and return to your own work.", self.leave
        )
        self.text = described(QTextBrowser(openLinks=False), "Lesson")
        self.text.setToolTip("")
        self.text.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.text.anchorClicked.connect(lambda link: self.choose(int(link.path())))
        self.back = button("Back", "The page before (Page Up)", self.go_back)
        self.run = button("Run", "Play this page's race from the start.", self.play)
        self.next = button("Next", "The next page (Page Down)", self.go_on, "primary")
        tip = "Try settings that meet the goal. Undo brings yours back."
        self.solution = button("Show solution", tip, self.show_solution)
        self.place.setAlignment(Qt.AlignmentFlag.AlignCenter)
        bottom = row(self.back, (self.place, 1), self.run, self.next)
        self.setLayout(
            column(row((self.title, 1), self.leave_button), (self.text, 1), self.solution, bottom, margin=8)
        )
        self._theme = player.theme
        player.readout_changed.connect(self._follow)

    @property
    def page(self) -> Page:
        assert self.lesson
        return self.lesson.pages[self.number]

    def begin(self, lesson: Lesson) -> None:
        player = self._player
        self.put_aside = self.put_aside or (player.snapshot(), player.history, player.speed)
        self.lesson = lesson
        self.turn_to(0)
        self.toggled.emit()

    def leave(self) -> None:
        """The lesson goes on until the work is back, which fails if its data has gone."""
        if self.put_aside:
            experiment, history, _ = self.put_aside
            self._player.open(experiment, self.abandon, history)

    def abandon(self) -> None:
        """End the lesson without giving the work back."""
        if self.put_aside:
            self._player.speed = self.put_aside[2]
            self._player.playing_changed.emit()
            self.lesson = self.put_aside = None
            self.toggled.emit()
            self.staged.emit()

    def turn_to(self, number: int) -> None:
        self.number, self.chosen, self._judged = number, None, None
        self.started = self.finished = self._revealed = False
        self._player.open(self.page.experiment, self._opened)
        self._write()
        self._player.scheduler.start(self, self._typeset(self.page), lambda _: self._write())

    def _opened(self) -> None:
        # Whatever was on show until now says nothing about this page.
        self.chosen, self.started, self.finished = None, False, False
        self._follow()
        self._write()
        self.staged.emit()

    @property
    def _solved(self) -> bool:
        return bool(self._judged and self._judged.passed)

    def show_solution(self) -> None:
        if self.page.challenge:
            self._revealed = True
            self._player.edit(self.page.challenge.solution.replace(view=View()), rewind=True, then=self.play)

    def choose(self, choice: int) -> None:
        if self.lesson and not self.started and choice < len(self.page.choices):
            self.chosen = choice
            self.play()

    def play(self) -> None:
        player = self._player
        self.started = True
        player.speed = max(2, round(player.simulation.steps / RUN_SECONDS))
        if self.page.challenge:
            player.seek(0)
        if player.cursor < player.simulation.steps or self.finished:
            player.play()
        self._follow()
        self._write()

    def advance(self) -> None:
        """What a clicker's one button does: run, skip to the end, solve a challenge, and turn the page."""
        if self.page.challenge and self.finished and not (self._solved or self._revealed):
            self.show_solution()
        elif self._revealed and self._player.playing:
            self._player.go_to(self._player.simulation.steps)
        elif self.finished or not (self.page.question or self.page.explanation or self.page.challenge):
            self.go_on()
        elif self.started:
            self._player.go_to(self._player.simulation.steps)
        else:
            self.play()

    def go_on(self) -> None:
        if self.lesson:
            self.turn_to(self.number + 1) if self.number + 1 < len(self.lesson.pages) else self.leave()

    def go_back(self) -> None:
        self.turn_to(max(0, self.number - 1))

    def _follow(self) -> None:
        player, frame = self._player, self._player.frame
        if not self.lesson or "build" in player.scheduler or frame.simulation is not player.simulation:
            return
        before = self.started, self.finished, self._judged, self._theme
        at_end = frame.step == frame.steps and frame.exact
        self.started |= player.playing or frame.step > self.page.experiment.view.step
        self.finished |= at_end and (self.started or not self.page.question)
        self._judged, self._theme = None, player.theme
        if self.page.challenge and at_end:
            self._judged = self.page.challenge.judge(frame)
        if before != (self.started, self.finished, self._judged, self._theme):
            self._write()

    def _typeset(self, page: Page) -> Job[None]:
        for text in (page.text, page.question, *page.choices, page.explanation):
            for span in (span for paragraph in paragraphs(text) for span in paragraph):
                if span.kind in ("math", "display"):
                    self._svgs[span.text, span.kind == "math"] = yield from typeset(
                        span.text, span.kind == "math"
                    )

    def _write(self) -> None:
        if not self.lesson:
            return
        page, theme, last = self.page, self._player.theme, self.number + 1 == len(self.lesson.pages)
        self.title.setText(self.lesson.title)
        self.place.setText(f"{self.number + 1} of {len(self.lesson.pages)}")
        self.back.setEnabled(self.number > 0)
        self.next.setText("Finish" if last else "Next")
        self.run.setEnabled(self.started or not page.question)
        self.solution.setVisible(bool(page.challenge))
        self.solution.setEnabled(not self._solved)
        self.text.document().clear()
        self.text.document().setDefaultFont(theme.font(TYPE_SIZE))
        parts = [f"<h3>{plain(page.title)}</h3>", self._html(page.text)]
        if page.challenge:
            parts.append(f"<p><b>Goal:</b> {plain(page.challenge.goal)}</p>")
        if self._judged:
            why = self._judged.message.removeprefix("Solved: ").removeprefix("Not yet: ")
            parts.append(f"<p>{_verdict(self._solved, 'Done!', 'Not yet.', self._player)}{plain(why)}</p>")
        if page.question:
            parts += [self._html(page.question, "font-weight:600"), self._choices()]
        if self.finished and (not page.challenge or self._solved):
            if self.chosen is not None:
                parts.append(
                    f"<p>{_verdict(self.chosen == page.answer, 'Right.', 'Not so.', self._player)}</p>"
                )
            parts.append(self._html(page.explanation))
        size = round(TYPE_SIZE * theme.scale)
        body = "".join(parts).replace(" %", "&nbsp;%")
        self.text.setHtml(f'<body style="font-size:{size}px">{body}</body>')
        if self.finished and (page.question or page.challenge):
            self.text.verticalScrollBar().setValue(self.text.verticalScrollBar().maximum())
            self.text.scrollToAnchor("verdict")

    def _choices(self) -> str:
        theme, rows = self._player.theme, []
        for index, choice in enumerate(self.page.choices):
            right = self.finished and index == self.page.answer
            ground = mixed(
                theme.paper,
                theme.good if right else theme.accent,
                0.22 if right or index == self.chosen else 0.06,
            )
            text = f"<b>{'✓' if right else index + 1}</b>&nbsp; {self._inline(paragraphs(choice)[0])}"
            link = f'<a href="choice:{index}" style="text-decoration:none; color:{theme.ink}">{text}</a>'
            rows.append(f'<tr><td bgcolor="{ground.name()}">{text if self.started else link}</td></tr>')
        return f'<table width="100%" cellpadding="5" cellspacing="3">{"".join(rows)}</table>'

    def _html(self, text: str, style: str = "") -> str:
        return "".join(f'<p style="{style}">{self._inline(spans)}</p>' for spans in paragraphs(text))

    def _inline(self, spans: Sequence[Span]) -> str:
        looks = {"text": "{}", "bold": "<b>{}</b>", "italic": "<i>{}</i>", "math": "{}"}
        looks["display"] = '</p><p align="center">{}</p><p>'
        parts = (
            self._image(span) if span.kind in ("math", "display") else plain(span.text) for span in spans
        )
        return "".join(looks[span.kind].format(part) for span, part in zip(spans, parts, strict=True))

    def _image(self, span: Span) -> str:
        theme, svg = self._player.theme, self._svgs.get((span.text, span.kind == "math"))
        if not svg:
            return "…" if svg is None else plain(span.text)
        image: QImage = picture(
            svg, theme.ink, 1.12 * TYPE_SIZE * theme.scale, self.devicePixelRatioF(), centred=True
        )
        name, size = QUrl(f"maths:{image.cacheKey()}"), image.deviceIndependentSize()
        self.text.document().addResource(QTextDocument.ResourceType.ImageResource, name, image)
        width = min(size.width(), self.width() - 40)
        return f'<img src="{name.toString()}" width="{width:.0f}" style="vertical-align:middle">'


def _verdict(good: bool, praise: str, regret: str, player: Player) -> str:
    colour, word = (player.theme.good, praise) if good else (player.theme.danger, regret)
    return f'<a name="verdict"><b style="color:{colour}">{word}</b></a> '
