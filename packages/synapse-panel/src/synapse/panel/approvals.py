"""The approval card, and the list of edits that await review."""

from __future__ import annotations

from functools import partial

from synapse.core.gates import GateLevel, GateProposal
from synapse.core.proposals import visible
from synapse.panel.desk import CLIENT, Desk, Status
from synapse.panel.parts import View, button, column, label, listing, row
from synapse.panel.qt import Qt, QtCore, QtWidgets

ARMING_MS = 400
"""A yes counts only once its card has been on show this long, so that a double click cannot approve twice."""
_MOST_LINES, _MOST_LISTED = 10, 200


class ApprovalCard(QtWidgets.QFrame):
    """One request at a time, from the panel or from any other client. It never takes the keyboard."""

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.proposal: GateProposal | None = None
        self._answered: set[str] = set()
        self._confirming = False
        self.setObjectName("approval")
        self.heading, self.about = label("", "title"), label("", "quiet")
        self.plan = QtWidgets.QPlainTextEdit()
        self.plan.setObjectName("code")
        self.plan.setAccessibleName("What would be done")
        self.plan.setReadOnly(True)
        self.plan.setTabChangesFocus(True)
        self.next = button("Next", self._show_next, "flat")
        self.allow = button("Allow once", lambda: self._decide(True), "primary")
        self.always = button("Allow this kind", lambda: self._decide(True, grant=True))
        self.reject = button("Reject", lambda: self._decide(False))
        buttons = row(self.allow, self.always, None, self.reject)
        column(row(self.heading, self.next), self.about, self.plan, buttons, on=self, margin=8, gap=5)
        self._arming = QtCore.QTimer(self)
        self._arming.setSingleShot(True)
        self._arming.timeout.connect(partial(self._arm, True))
        desk.watchers.append(lambda _: self._update())
        self.hide()

    def _waiting(self) -> list[GateProposal]:
        waiting = [each for each in self._desk.status.approvals if each.proposal_id not in self._answered]
        return sorted(waiting, key=lambda each: each.proposal_id not in self._desk.awaited)

    def _update(self) -> None:
        waiting = self._waiting()
        if self.proposal not in waiting:
            self._show(waiting[0] if waiting else None)
        self.next.setVisible(len(waiting) > 1)
        self.next.setText(f"Next of {len(waiting)}")

    def _show_next(self) -> None:
        waiting = self._waiting()
        if self.proposal and self.proposal in waiting:
            self._show(waiting[(waiting.index(self.proposal) + 1) % len(waiting)])

    def _show(self, proposal: GateProposal | None) -> None:
        self.proposal, self._confirming = proposal, False
        self.setVisible(proposal is not None)
        if proposal is None:
            return
        kinds = ", ".join(kind.replace("_", " ") for kind in proposal.kinds)
        who, ends = visible(proposal.agent_id), "Houdini" if self._desk.editor else "this window"
        about = f"{'You' if who == CLIENT else who} asked. Effect: {kinds}."
        self.heading.setText(visible(proposal.description)[:200])
        self.about.setText(
            about + (f" A kind stays allowed until {ends} closes." if proposal.grantable else "")
        )
        self.plan.setPlainText(visible(proposal.preview))
        lines = sum(1 + len(each) // 36 for each in proposal.preview.split("\n")[:_MOST_LINES])
        self.plan.setFixedHeight((min(lines, _MOST_LINES) + 1) * self.plan.fontMetrics().lineSpacing() + 4)
        self.allow.setText("Allow once")
        self.always.setVisible(proposal.grantable)
        self._arm(False)

    def _arm(self, armed: bool) -> None:
        self.allow.setEnabled(armed)
        self.always.setEnabled(armed)
        if not armed:
            self._arming.start(ARMING_MS)

    def _decide(self, yes: bool, *, grant: bool = False) -> None:
        if (proposal := self.proposal) is None:
            return
        if yes and proposal.level is GateLevel.CRITICAL and not self._confirming:
            self._confirming = True
            lines = proposal.preview.count("\n") + 1
            self.about.setText(
                f"This runs code as you, with your files. Read all {lines} lines, then confirm."
            )
            self.allow.setText("Run this code")
            self.plan.setFocus()
            self._arm(False)
            return
        id, desk = proposal.proposal_id, self._desk
        theirs = id not in desk.awaited

        def decided(_: None) -> None:
            if yes and theirs:
                desk.say(f"Allowed. Tell {visible(proposal.agent_id)} to send that request again.")
            desk.look()

        def failed(why: str) -> None:
            desk.say(why)
            self._answered.discard(id)
            self._update()

        self._answered.add(id)
        self._update()
        desk.workers.run(partial(desk.decide, id, yes, grant=grant), decided, failed)


class ReviewView(View):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self._shown: list[GateProposal] = []
        self.about = label("", "quiet")
        self.list = listing("Edits to review")
        self.list.setSelectionMode(QtWidgets.QAbstractItemView.SelectionMode.ExtendedSelection)
        self.list.itemSelectionChanged.connect(self._enable)
        self.accept_all = button("Accept all", lambda: self._decide(self._shown, True), "primary")
        self.accept = button("Accept", lambda: self._decide(self._selected(), True))
        self.reject = button("Reject and revert", lambda: self._decide(self._selected(), False))
        column(self.about, self.list, row(self.accept_all, self.accept, None, self.reject), on=self, margin=8)
        desk.watchers.append(self._heard)

    def refresh(self) -> None:
        reviews = self._desk.status.reviews
        newest, kept = list(reversed(reviews[-_MOST_LISTED:])), self._selected()
        if newest != self._shown:
            self.list.clear()
            self._shown = newest
            self.list.addItems(list(map(_summary, newest)))
            for index, each in enumerate(newest):
                if each in kept:
                    self.list.item(index).setSelected(True)
        more = f" These are the newest {len(newest)} of {len(reviews)}." if len(reviews) > len(newest) else ""
        self.about.setText(
            f"These changes have been made, and wait for a look.{more}"
            if reviews
            else "Nothing awaits review."
        )
        self._enable()

    def _heard(self, _: Status) -> None:
        if self.isVisible():
            self.refresh()

    def _selected(self) -> list[GateProposal]:
        rows = sorted(index.row() for index in self.list.selectedIndexes())
        return [self._shown[each] for each in rows]

    def _enable(self) -> None:
        self.accept_all.setEnabled(bool(self._shown))
        for each in (self.accept, self.reject):
            each.setEnabled(bool(self.list.selectedIndexes()))

    def _decide(self, reviews: list[GateProposal], yes: bool) -> None:
        desk = self._desk

        def work() -> str:
            open_ones = [each.proposal_id for each in reviews if desk.is_pending(each.proposal_id)]
            for id in open_ones:
                desk.decide(id, yes)
            return "\n".join(
                [f"{'Accepted' if yes else 'Rejected'} {len(open_ones)}.", *desk.pipeline.settle_reviews()]
            )

        def done(text: str) -> None:
            desk.say(text)
            desk.look()

        self.list.setFocus(Qt.FocusReason.OtherFocusReason)
        desk.workers.run(work, done)


def _summary(review: GateProposal) -> str:
    when = QtCore.QDateTime.fromSecsSinceEpoch(int(review.created_at)).toString("HH:mm")
    effects = review.preview.splitlines()
    more = ["and more"] if len(effects) > 3 else []
    return visible("\n".join([f"{review.description}  ·  {review.agent_id}, {when}", *effects[:3], *more]))
