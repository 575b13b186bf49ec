"""Named rules.

Every judgement that diagnosis makes is a small function with an id and a one-sentence docstring. Rules that answer the
same question form a `RuleSet`, and run in the order in which they are defined:

    EXIT_STATUS = RuleSet[[Exit], Signal]("What does an exit status prove?")

    @EXIT_STATUS.rule("exit-sigkill")
    def killed(exit: Exit) -> Signal | None:
        '''Exit code 137 alone is a SIGKILL, and no proof of an out-of-memory kill.'''

A rule returns None when it has nothing to say, and changes none of its arguments. `firstfault rules` and the docs list
the ids and sentences, and a test switches each rule off to see that some other test then fails.
"""

from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar

Inputs = ParamSpec("Inputs")
Answer = TypeVar("Answer")


class Rule(NamedTuple):
    id: str
    sentence: str
    apply: Callable[..., Any]


class RuleSet(Generic[Inputs, Answer]):
    def __init__(self, question: str, credit: Callable[[Answer, str], Answer] | None = None) -> None:
        """`credit` records a rule's id in its answer, so that the verdict can cite the rule."""
        self.question = question
        self.rules: list[Rule] = []
        self._credit = credit or (lambda answer, _: answer)
        RULE_SETS.append(self)

    def rule(self, id: str) -> Callable[[Callable[Inputs, Answer | None]], Callable[Inputs, Answer | None]]:
        def register(function: Callable[Inputs, Answer | None]) -> Callable[Inputs, Answer | None]:
            first_paragraph = (function.__doc__ or "").partition("\n\n")[0]
            self.rules.append(Rule(id, " ".join(first_paragraph.split()), function))
            return function

        return register

    def each(self, *inputs: Inputs.args, **named: Inputs.kwargs) -> Iterator[Answer]:
        """The answers of all the rules that have one."""
        for rule in self.rules:
            answer = rule.apply(*inputs, **named)
            if answer is not None:
                yield self._credit(answer, rule.id)

    def first(self, *inputs: Inputs.args, **named: Inputs.kwargs) -> Answer | None:
        """The answer of the first rule that has one."""
        for rule in self.rules:
            answer = rule.apply(*inputs, **named)
            if answer is not None:
                return self._credit(answer, rule.id)
        return None

    def any(self, *inputs: Inputs.args, **named: Inputs.kwargs) -> bool:
        """Whether any rule answers yes."""
        return any(rule.apply(*inputs, **named) for rule in self.rules)

    def revise(self, value: Answer, *inputs: object) -> Answer:
        """Passes the value through the rules in turn, as their first argument. Each may return a revised copy."""
        for rule in self.rules:
            revised = rule.apply(value, *inputs)
            if revised is not None:
                value = self._credit(revised, rule.id)
        return value


RULE_SETS: list[RuleSet[..., Any]] = []
