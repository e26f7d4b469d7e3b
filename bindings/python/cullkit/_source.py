"""Compiles a function from lines of source, as `dataclasses` does for `__init__`.

Python itself then binds the arguments, a call builds no dict, and `torch.compile` has ordinary code
to trace. Passing `locals()` to shared code would add a tenth to a small call.
"""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any


class Source:
    def __init__(self) -> None:
        self._scope: dict[str, Any] = {}

    def name_of(self, value: Any) -> str:
        """A global name by which the source can use `value`."""
        name = f"_global_{len(self._scope)}"
        self._scope[name] = value
        return name

    def call_of(self, hook: Callable[..., Any], /, **expressions: str) -> str:
        """Each parameter of `hook` gets its entry in `expressions`, or the variable of its name."""
        names = inspect.signature(hook).parameters
        return f"{self.name_of(hook)}({', '.join(expressions.get(name, name) for name in names)})"

    def function(
        self, name: str, parameters: Sequence[inspect.Parameter], returns: Any, lines: Iterable[str]
    ) -> Any:
        """Defaults must be literals."""
        bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
        text = "\n    ".join([f"def {name}{bare}:", *lines])
        exec(compile(text, f"<cullkit {name}>", "exec"), self._scope)  # noqa: S102
        function = self._scope.pop(name)
        function.__annotations__ = {each.name: each.annotation for each in parameters}
        function.__annotations__["return"] = returns
        return function
