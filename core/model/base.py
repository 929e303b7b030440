"""What all models share: strictness, names, values written as text, and readable validation errors."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, ClassVar, Final, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, core_schema

from .errors import Invalid
from .names import suggestion

T = TypeVar("T")
MAX_NAME = 100
NONE: Final = "none"


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        hide_input_in_errors=True,
        serialize_by_alias=True,
        defer_build=True,
    )

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Definition(Model):
    """A model that users write."""

    model_config = ConfigDict(coerce_numbers_to_str=True)
    _NARROWING: ClassVar = ("where", "older_than", "keep_last")

    @model_validator(mode="before")
    @classmethod
    def _blank_is_not_everything(cls, data: Any) -> Any:
        for key in cls._NARROWING if isinstance(data, Mapping) else ():
            if key in data and data[key] is None:
                raise ValueError(f"'{key}' is empty. Fill it in, or leave the key out")
        return data

    def to_dict(self) -> dict[str, Any]:
        """As it is stored and dumped: without the keys that hold their default."""
        return self.model_dump(mode="json", exclude_defaults=True)


class Parsed:
    """A value that users write as one string. Subclasses define `parse` and `__str__`."""

    @classmethod
    def parse(cls, text: str) -> Self:
        raise NotImplementedError

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: Any, _handler: Any) -> core_schema.CoreSchema:
        def read(value: Any) -> Any:
            if isinstance(value, cls):
                return value
            if not isinstance(value, str | int | float) or isinstance(value, bool):
                raise ValueError("must be text")
            return cls.parse(str(value))

        return core_schema.no_info_plain_validator_function(
            read,
            json_schema_input_schema=core_schema.str_schema(),
            serialization=core_schema.to_string_ser_schema(when_used="json-unless-none"),
        )


@dataclass(frozen=True)
class OrWord:
    """Marks `X | Literal[word]`, so that a wrong value gets X's message alone, and a blank one is never the word."""

    word: str
    advice: str

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        inner = handler.generate_schema(get_args(source)[0])

        def read(value: Any, validator: Callable[[Any], Any]) -> Any:
            if value is None or isinstance(value, bool):
                raise ValueError(f"give it a value, {self.advice}")
            return (
                self.word
                if isinstance(value, str) and value.strip().lower() == self.word
                else validator(value)
            )

        def write(value: Any, serializer: Callable[[Any], Any]) -> Any:
            return value if value == self.word else serializer(value)

        return core_schema.no_info_wrap_validator_function(
            read,
            inner,
            json_schema_input_schema=handler(source),
            serialization=core_schema.wrap_serializer_function_ser_schema(write, schema=inner),
        )


OrNone = OrWord(NONE, f"or write '{NONE}' to switch it off")


def _name(name: str) -> str:
    name = name.strip()
    if not name:
        raise ValueError("a name is needed")
    if len(name) > MAX_NAME:
        raise ValueError(f"a name has at most {MAX_NAME} characters")
    if "/" in name or not name.isprintable() or name.startswith("-"):
        raise ValueError("a name cannot hold '/' or control characters, or start with '-'")
    return name


def as_name(text: str) -> str:
    return "".join(c if c.isprintable() and c != "/" else "_" for c in text)[:MAX_NAME]


Name = Annotated[str, AfterValidator(_name)]
"""The name of a target, process, step or task."""

Remark = Annotated[str, BeforeValidator(lambda text: "" if text is None else text)]
"""Free text, which may be left blank."""

Identifier = Annotated[str, StringConstraints(min_length=1, max_length=1000)]
"""The name of something in a target."""


def require_unique(what: str, names: Iterable[str]) -> None:
    for name, times in Counter(names).items():
        if times > 1:
            raise ValueError(f"there is already a {what} named '{name}'")


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def validate(shape: type[T] | Any, data: Any) -> T:
    """Build a model from plain data, or raise `Invalid` with the place of each problem."""
    try:
        return _adapter(shape).validate_python(data)
    except ValidationError as error:
        details = error.errors(include_url=False)
        # pydantic also calls a list too short when its only item is wrong.
        wrong = {detail["loc"][:n] for detail in details for n in range(len(detail["loc"]))}
        details = [d for d in details if d["type"] != "too_short" or d["loc"] not in wrong]
        raise Invalid((_place(data, detail), _message(detail)) for detail in details[:20]) from None


def _place(data: Any, detail: ErrorDetails) -> str:
    """`processes[nightly].steps[tidy].tasks[1]`: list items go by their name, else by their number from 1."""
    place = ""
    for depth, part in enumerate(detail["loc"], 1):
        if isinstance(part, int) and isinstance(data, Sequence) and part < len(data):
            data = data[part]
            name = data.get("name") if isinstance(data, Mapping) else None
            place += f"[{name if isinstance(name, str) and name else part + 1}]"
        elif isinstance(data, Mapping) and part in data:
            data = data[part]
            place += f".{part}"
        elif detail["type"] == "missing" and depth == len(detail["loc"]):
            place += f".{part}"
    return place.lstrip(".")


def _message(detail: ErrorDetails) -> str:
    context = detail.get("ctx", {})
    match detail["type"]:
        case "extra_forbidden":
            return "unknown key." + suggestion(str(detail["loc"][-1]), _keys(Definition))
        case "missing" | "string_too_short":
            return "this is needed"
        case "too_short":
            return "at least one is needed"
        case "value_error":
            return str(context["error"])
        case "union_tag_invalid":
            return f"kind must be one of {context['expected_tags']}"
        case "union_tag_not_found":
            return "the key 'kind' is needed"
        case "tuple_type":
            return "must be a list"
        case "model_type" | "model_attributes_type" | "dict_type":
            return "must be keys with values"
    return detail["msg"].replace("Input should", "must")


def _keys(model: type[BaseModel]) -> set[str]:
    own = {field.alias or name for name, field in model.model_fields.items()}
    return own.union(*map(_keys, model.__subclasses__()))
