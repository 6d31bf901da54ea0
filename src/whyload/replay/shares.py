"""Divide one run's cost and uses among the things that it was offered."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import replace

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.model import Kind, StepKind
from whyload.replay.history import Arrival, Evidence, History, Source, Thread, Use
from whyload.replay.inventory import SORTS, Inventory, Offer, family, spelling
from whyload.replay.things import Identity, Period, Share, Sort, Spent, State
from whyload.spec import transcripts as t
from whyload.spec.transcripts import Form

_MAY_HIDE_A_USE = (t.MALFORMED, t.OVERSIZED, t.FAILED_READ)


def first_turn(thread: Thread, since: float | None) -> int:
    """Return the first turn that counts, which is past the last if none does."""
    recent = (one.number for one in thread.turns if since is None or (one.at or 0) >= since)
    return next(recent, len(thread.turns) + 1)


class Shares:
    def __init__(
        self, workspace: Workspace, inventory: Inventory, history: History, since: float | None
    ) -> None:
        self._workspace, self._inventory, self._history = workspace, inventory, history
        self.of: dict[Identity, Share] = {}
        self.strays: list[Offer] = []  # skills that are here, and that only our runtime offers
        self.period = Period()
        self._listed: dict[tuple[Sort, str], Offer] = {}
        self._delegations, self._subagents = Counter[Identity](), Counter[Identity]()
        threads = [(thread, first_turn(thread, since)) for thread in history.threads]
        for thread, first in threads:
            self.period.include(*(turn.at for turn in thread.turns[first - 1 :]))
            self._take_arrivals(thread, first)
        for thread, first in threads:
            self._take_uses(thread, first)
            self._take_rules_read(thread, first)
            self._take_subagent(thread, first)
        self._take_unmeasured_servers()
        self._sum_plugins()

    @property
    def shows_every_use(self) -> bool:
        """Whether the run is whole. A damaged record or a missing subagent may hide a use."""
        history = self._history
        steps = (s for thread in history.threads for turn in thread.turns for s in turn.steps)
        lacks_subagent = sum(s.kind is StepKind.AGENT for s in steps) > len(history.subagents)
        return not (lacks_subagent or any(history.passed_over[why] for why in _MAY_HIDE_A_USE))

    # What arrived

    def _take_arrivals(self, thread: Thread, first: int) -> None:
        for arrival in thread.arrivals:
            if arrival.form is Form.LISTING:
                self._take_listing(arrival, thread, first)
            elif arrival.form is Form.FILE and arrival.path:
                self._take_file(arrival.path, arrival, thread, first)

    def _take_listing(self, arrival: Arrival, thread: Thread, first: int) -> None:
        sort = SORTS.get(arrival.kind) if arrival.kind else None
        name = arrival.path if sort is Sort.RULE else arrival.name
        if not (sort and name):
            return
        offer = self._at(arrival.path, sort) or self._named(sort, name)
        offer = offer or self._absent(sort, name, arrival.path)
        self._listed[family(sort), spelling(sort, name)] = offer
        if requests := thread.requests_holding(arrival, first):
            share = self._charge(offer, arrival, arrival.tokens, requests)
            share.listed_for += requests
            share.is_offered = True
            share.is_surely_offered |= self._was_there(offer, arrival)

    def _was_there(self, offer: Offer, arrival: Arrival) -> bool:
        """Say whether the thing was surely offered. Today's files may be newer than the run."""
        if arrival.evidence is not Evidence.PREDICTED:
            return True
        return self._history.is_local and t.modified(offer.path) <= (self.period.first or 0)

    def _take_file(self, path: str, arrival: Arrival, thread: Thread, first: int) -> None:
        offer = self._at(path, Sort.RULE) or self._lost_rule(path) or self._plugin_holding(path)
        if offer and (requests := thread.requests_holding(arrival, first)):
            self._charge(offer, arrival, arrival.tokens, requests).is_offered = True
            is_here = offer.identity.state is State.PRESENT
            is_brought = not offer.hides_use if is_here else arrival.source is Source.SCOPED
            if is_brought and offer.identity.sort is Sort.RULE and arrival.turn >= first:
                self._count(offer, thread, arrival.turn)

    def _lost_rule(self, shown: str) -> Offer | None:
        env, path = self._workspace.env, self._absolute(shown)
        top = env.root if paths.is_within(path, env.root) else env.home
        found = self._workspace.classifier.classify(path, top)
        return self._absent(Sort.RULE, shown, shown) if found and found.kind is Kind.RULE else None

    def _plugin_holding(self, shown: str) -> Offer | None:
        key = self._inventory.plugin_of(self._absolute(shown))
        return self._as_seen(self._inventory.plugins.get(key)) if key else None

    def _take_unmeasured_servers(self) -> None:
        for notice in self._history.uncounted:
            if offer := self._named(Sort.SERVER, notice.server or ""):
                share = self._share(offer)
                share.is_offered, share.is_counted = True, False

    # What was used

    def _take_uses(self, thread: Thread, first: int) -> None:
        for turn, signs in groupby(thread.uses, key=lambda use: use.turn):
            skills: set[Identity] = set()  # a call and the body that it brings are one use
            for use, offer in self._meant_by(list(signs)):
                if use.carrier and (requests := thread.requests_holding(use.carrier, first)):
                    self._charge(offer, use.carrier, use.tokens, requests)
                # What a user types stands before the request that it belongs to.
                number = turn + 1 if _is_typed(thread, use) else turn
                if use.kind is Kind.AGENT and use.is_guess:  # it is at work in every request
                    number = max(number, first)
                if use.is_repeat or offer.identity in skills or number < first:
                    continue
                self._count(offer, thread, number)
                if use.kind is Kind.SKILL:
                    skills.add(offer.identity)
                elif use.kind is Kind.AGENT:
                    self._delegations[offer.identity] += 1

    def _take_rules_read(self, thread: Thread, first: int) -> None:
        for one in thread.turns[first - 1 :]:
            for step in (step for step in one.steps if step.kind is StepKind.READ):
                if (rule := self._at(step.target, Sort.RULE)) and not rule.hides_use:
                    self._count(rule, thread, one.number)

    def _meant_by(self, signs: list[Use]) -> Iterator[tuple[Use, Offer]]:
        """Pair each sign of use with its thing, going by a known path and then a full name."""
        names = (u.name for u in signs if u.kind is Kind.SKILL and u.name and not u.path)
        by_word = {_last_word(name): self._skill_called(name) for name in names}
        files = {_folder_name(use.path): use.path for use in signs if use.path}
        known = {word: self._at(path, Sort.SKILL) for word, path in files.items()}
        read = {_folder_name(use.path) for use in signs if use.path and use.is_guess}
        for use in signs:
            if use.kind is not Kind.SKILL:
                found = self._called(use)
            else:
                word = _folder_name(use.path) if use.path else _last_word(use.name or "")
                found = self._at(use.path, Sort.SKILL) if use.path else known.get(word)
                if not found and word in read:  # Codex reports the read of any such file as a skill
                    found = self._skill_like(use.path or files[word])
                elif not found:
                    found = by_word.get(word) or self._skill_in(use)
            if found:
                yield use, found

    def _called(self, use: Use) -> Offer | None:
        sort, name = SORTS[use.kind], use.name
        if not name:
            return None
        found = self._named(sort, name)
        if not use.is_guess:
            return found or self._absent(sort, name)
        if found or sort is not Sort.SERVER:
            return found
        servers = (one for one in self._names(sort) if spelling(sort, name).startswith(f"{one}_"))
        return self._named(sort, max(servers, key=len, default=""))

    def _skill_called(self, name: str) -> Offer | None:
        """A plugin's skill is also called without the plugin's name."""
        if found := self._named(Sort.SKILL, name):
            return found
        fuller = {one for one in self._names(Sort.SKILL) if one.endswith(f":{name}")}
        return self._named(Sort.SKILL, fuller.pop()) if len(fuller) == 1 else None

    def _skill_like(self, shown: str) -> Offer | None:
        """Find the skill of a file that was read, if the file has moved or is a copy."""
        tree, found = self._workspace.tree, self._skill_called(_folder_name(shown))
        text = tree.text(self._absolute(shown))
        is_another = found and found.path and text is not None and text != tree.text(found.path)
        return None if is_another and self._history.is_local else found

    def _skill_in(self, use: Use) -> Offer | None:
        if use.is_guess or not use.name:
            return None
        if found := self._skill_called(use.name):
            return found
        is_ours = use.carrier and use.carrier.form is not Form.SKILL
        if is_ours and use.path and self._workspace.tree.is_file(path := self._absolute(use.path)):
            self.strays.append(offer := self._inventory.offer_of(Sort.SKILL, use.name, path))
            return self._as_seen(offer)
        return self._absent(Sort.SKILL, use.name, use.path)

    def _take_subagent(self, thread: Thread, first: int) -> None:
        """Charge a subagent's file to each of its requests, where it is the system prompt."""
        offer = self._named(Sort.SUBAGENT, thread.name) if thread.name else None
        if not offer or not (requests := len(thread.turns) - first + 1):
            return
        tokens = self._workspace.counter.count(offer.text)
        spent = Spent(body=tokens * requests, fresh=tokens, predicted=tokens * requests)
        self._share(offer).spent.add(spent)
        self._subagents[offer.identity] += 1
        # A skill may start one, and a delegation that was interrupted leaves no step.
        if self._subagents[offer.identity] > self._delegations[offer.identity]:
            self._count(offer, thread, first)

    def _sum_plugins(self) -> None:
        for identity, part in list(self.of.items()):
            if offer := self._as_seen(self._inventory.plugins.get(identity.plugin or "")):
                whole = self._share(offer)
                whole.spent.add(part.spent)
                whole.uses += part.uses
                whole.used.include(part.used.last)
                whole.is_offered |= part.is_offered
                whole.is_surely_offered |= part.is_surely_offered
                whole.is_counted &= part.is_counted

    # Looking things up

    def _named(self, sort: Sort, name: str) -> Offer | None:
        listed = self._listed.get((family(sort), spelling(sort, name)))
        return listed or self._as_seen(self._inventory.named(sort, name))

    def _names(self, sort: Sort) -> set[str]:
        return {*self._inventory.names(sort), *(name for of, name in self._listed if of is sort)}

    def _at(self, shown: str | None, sort: Sort) -> Offer | None:
        offer = self._inventory.at(self._absolute(shown)) if shown else None
        is_of_sort = offer and family(offer.identity.sort) is family(sort)
        return self._as_seen(offer) if is_of_sort else None

    def _absolute(self, shown: str) -> str:
        env = self._workspace.env
        if shown.startswith("~/"):
            return paths.join(env.home, shown[2:])
        return paths.join(env.root, shown)

    def _as_seen(self, offer: Offer | None) -> Offer | None:
        """Mark a personal thing in a colleague's run as absent, even if we have its namesake."""
        if not offer or self._history.is_local or offer.identity.project:
            return offer
        return replace(offer, identity=replace(offer.identity, state=State.ABSENT), path="")

    def _absent(self, sort: Sort, name: str, shown: str | None = None) -> Offer:
        state = State.BUILT_IN if name in self._history.built_in else State.ABSENT
        identity = Identity(sort, spelling(sort, name), state)
        return Offer(identity=identity, name=name, path=self._absolute(shown) if shown else "")

    # Adding up

    def _share(self, offer: Offer) -> Share:
        if offer.identity not in self.of:
            self.of[offer.identity] = Share(name=offer.name)
        share = self.of[offer.identity]
        share.path = share.path or offer.path
        return share

    def _charge(self, offer: Offer, arrival: Arrival, tokens: int, requests: int) -> Share:
        share, total = self._share(offer), tokens * requests
        listing = total if arrival.form is Form.LISTING else 0
        predicted = total if arrival.evidence is Evidence.PREDICTED else 0
        share.spent.add(Spent(listing, total - listing, tokens, predicted))
        return share

    def _count(self, offer: Offer, thread: Thread, turn: int) -> None:
        share = self._share(offer)
        share.uses += 1
        share.used.include(*(one.at for one in thread.turns[:turn][-1:]))


def _is_typed(thread: Thread, use: Use) -> bool:
    """Say whether the use came from the user or a hook, and not from the model's last reply."""
    if not use.turn:
        return True
    is_fetched = (use.is_guess and use.path) or (use.carrier and use.carrier.form is Form.RESULT)
    is_called = any(step.kind is StepKind.SKILL for step in thread.turns[use.turn - 1].steps)
    return use.kind is Kind.SKILL and not (is_fetched or is_called)


def _folder_name(path: str) -> str:
    return paths.name(paths.parent(path)) if paths.name(path) == t.SKILL_FILE else paths.stem(path)


def _last_word(name: str) -> str:
    return name.rpartition(":")[2]
