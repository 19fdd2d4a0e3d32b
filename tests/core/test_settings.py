import attrs
import pytest

from omd_core import OmdError, schema_of, structure


@attrs.frozen
class Colours:
    names: tuple[str, ...] = ()
    bright: bool = False
    limits: dict[str, int] = attrs.field(factory=dict)
    note: str | None = None


@pytest.mark.parametrize(
    "content",
    [
        b"colours:\n  names: [red]\n",
        b"\xef\xbb\xbf# mine\r\n\r\nColours:\r\n  names:\r\n    - red  # warm\r\n",
        "colours: {names: [red]}".encode("utf-16"),
    ],
)
def test_a_settings_file_reads_the_same_however_it_was_saved(machine, content):
    machine.write(machine.home.config, content)

    assert machine.app().settings.get("colours", Colours) == Colours(("red",))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("colours: {names: red}", "colours.names: expected a list, found str"),
        ("colours: {bright: 'no'}", "colours.bright: expected true or false"),
        ("colours: {limits: {a: x}}", "expected a whole number"),
        ("colours: {note: 3}", "colours.note"),
        ("colours: {nmes: []}", "unknown key nmes"),
        ("colours: 3", "colours: expected a mapping"),
        ("colours:\n  names: [a\n", "config.yml:3:1"),
        ("colours: {}\ncolours: {}", "'colours' appears twice"),
        ("a: &a [*a]", "aliases"),
        ("a: !!bool maybe", "does not fit its !! tag"),
        ("a: !!timestamp soon", "does not fit its !! tag"),
        ("[" * 5000, "nested too deeply"),
    ],
)
def test_a_bad_setting_names_the_file_and_the_cause(machine, content, cause):
    machine.write(machine.home.config, content)

    with pytest.raises(OmdError) as error:
        machine.app().settings.get("colours", Colours)

    assert str(machine.home.config) in str(error.value)
    assert cause in str(error.value)


def test_a_command_never_rewrites_or_overrides_the_users_file(machine):
    written = "# mine\ncolours: {bright: true, limits: {a: 1}}\n"
    machine.write(machine.home.config, written)
    settings = machine.app().settings

    settings.choose("colours", "limits", {"b": 2, "a": 1})
    with pytest.raises(OmdError, match=r"sets colours\.bright"):
        settings.choose("colours", "bright", False)

    assert settings.get("colours", Colours) == Colours((), True, {"a": 1, "b": 2})
    assert machine.home.config.read_text() == written


def test_the_schema_and_the_checks_come_from_one_class():
    @attrs.frozen
    class Arguments:
        colours: list[Colours]

    assert schema_of(Arguments)["required"] == ["colours"]
    assert schema_of(Arguments)["properties"]["colours"]["items"] == schema_of(Colours)
    with pytest.raises(OmdError, match=r"colours\[1\]\.bright"):
        structure({"colours": [{}, {"bright": 1}]}, Arguments)


def test_a_value_annotated_as_object_passes_unchanged():
    assert structure({"a": [1], "b": "x"}, dict[str, object]) == {"a": [1], "b": "x"}
