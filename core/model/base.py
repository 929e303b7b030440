"""What all models share: strictness, names, values written as text, and readable errors."""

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
_MAX_PROBLEMS = 20
NONE: Final = "none"


class Model(BaseModel):
    """The base of all models. It is frozen, and it refuses unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        hide_input_in_errors=True,
        serialize_by_alias=True,
        defer_build=True,
    )

    def replace(self, **changes: Any) -> Self:
        """Return a copy with the given fields changed. The new values are not validated."""
        return self.model_copy(update=changes)


class Definition(Model):
    """A model that users write."""

    model_config = ConfigDict(coerce_numbers_to_str=True)
    _NARROWING: ClassVar = ("where", "older_than", "keep_last")
    """The keys that narrow down which rows are meant."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_blank_narrowing_keys(cls, data: Any) -> Any:
        """Refuse a key such as `where:` with no value, which would otherwise mean every row."""
        if not isinstance(data, Mapping):
            return data
        for key in cls._NARROWING:
            if key in data and data[key] is None:
                raise ValueError(f"'{key}' is empty. Fill it in, or leave the key out")
        return data

    def to_dict(self) -> dict[str, Any]:
        """Return the data as it is stored and dumped, without the keys that hold their default."""
        return self.model_dump(mode="json", exclude_defaults=True)


class Parsed:
    """A value that users write as one string. Subclasses define `parse` and `__str__`."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Build the value from its text, or raise `ValueError` with a message for the user."""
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
    """Marks a field of the type `X | Literal[word]`.

    A wrong value then gets only X's error message, and a blank one is never taken for the word.
    """

    word: str
    advice: str
    """How the message for a blank value ends."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        inner = handler.generate_schema(get_args(source)[0])

        def read(value: Any, validator: Callable[[Any], Any]) -> Any:
            if value is None or isinstance(value, bool):
                raise ValueError(f"give it a value, {self.advice}")
            if isinstance(value, str) and value.strip().lower() == self.word:
                return self.word
            return validator(value)

        def write(value: Any, serializer: Callable[[Any], Any]) -> Any:
            return value if value == self.word else serializer(value)

        return core_schema.no_info_wrap_validator_function(
            read,
            inner,
            json_schema_input_schema=handler(source),
            serialization=core_schema.wrap_serializer_function_ser_schema(write, schema=inner),
        )


OrNone = OrWord(NONE, f"or write '{NONE}' to switch it off")


def _check_name(name: str) -> str:
    name = name.strip()
    if not name:
        raise ValueError("a name is needed")
    if len(name) > MAX_NAME:
        raise ValueError(f"a name has at most {MAX_NAME} characters")
    if "/" in name or not name.isprintable() or name.startswith("-"):
        raise ValueError("a name cannot hold '/' or control characters, or start with '-'")
    return name


def as_name(text: str) -> str:
    """Cut a text to the length of a name, with '_' for each character that no name may hold."""
    return "".join(char if char.isprintable() and char != "/" else "_" for char in text)[:MAX_NAME]


Name = Annotated[str, AfterValidator(_check_name)]
"""The name of a target, process, step or task."""

FreeText = Annotated[str, BeforeValidator(lambda text: "" if text is None else text)]
"""Free text, which may be left blank."""

Identifier = Annotated[str, StringConstraints(min_length=1, max_length=1000)]
"""The name of something in a target."""


def require_unique(what: str, names: Iterable[str]) -> None:
    """Raise `ValueError` if a name occurs twice. `what` is the message's word for the things."""
    for name, times in Counter(names).items():
        if times > 1:
            raise ValueError(f"there is already a {what} named '{name}'")


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    """Return the validator for a type. It is cached, since building one is slow."""
    return TypeAdapter(shape)


def validate(shape: type[T] | Any, data: Any) -> T:
    """Build a model from plain data, or raise `Invalid` with the place of each problem."""
    try:
        return _adapter(shape).validate_python(data)
    except ValidationError as error:
        details = _without_follow_up_errors(error.errors(include_url=False))[:_MAX_PROBLEMS]
        raise Invalid((_place(data, detail), _message(detail)) for detail in details) from None


def _without_follow_up_errors(details: list[ErrorDetails]) -> list[ErrorDetails]:
    """Drop the error that calls a list too short, which pydantic adds if its only item is wrong."""
    containers_of_errors = {
        detail["loc"][:depth] for detail in details for depth in range(len(detail["loc"]))
    }
    return [
        detail
        for detail in details
        if detail["type"] != "too_short" or detail["loc"] not in containers_of_errors
    ]


def _place(data: Any, detail: ErrorDetails) -> str:
    """Return where in the data an error is, such as `processes[nightly].steps[tidy].tasks[1]`.

    An item of a list goes by its name if it has one, and otherwise by its number from 1.
    """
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
    """Return the message for one of pydantic's errors, in Besom's own words."""
    context = detail.get("ctx", {})
    match detail["type"]:
        case "extra_forbidden":
            return "unknown key." + suggestion(str(detail["loc"][-1]), _known_keys(Definition))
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


def _known_keys(model: type[BaseModel]) -> set[str]:
    """Return the keys of a model and of all the models that derive from it."""
    keys = {field.alias or name for name, field in model.model_fields.items()}
    return keys.union(*map(_known_keys, model.__subclasses__()))
