"""What a name is in Python's grammar: an attribute, a member's declaration, part of a string."""

import re
from functools import lru_cache

import tree_sitter_python
from tree_sitter import Language, Node, Parser

_PYTHON = Language(tree_sitter_python.language())
CLASS, FUNCTION = "class_definition", "function_definition"
_SPLATS = ("list_splat", "dictionary_splat")


@lru_cache(maxsize=64)
def parse(content: str) -> Node:
    """The syntax tree, in which one byte is one character, so that offsets agree with ``Text``."""
    plain = re.sub(r"\r(?!\n)", "\n", re.sub(r"[^\0-\x7f]", "x", content))
    return Parser(_PYTHON).parse(plain.encode()).root_node


def node_at(content: str, offset: int) -> Node:
    root = parse(content)
    return root.named_descendant_for_byte_range(offset, offset + 1) or root


def spelling(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def holder(node: Node | None, kind: str, name: str) -> Node | None:
    """The parent, if it is of this kind and has ``node`` as its field ``name``."""
    parent = node.parent if node else None
    return parent if parent and parent.type == kind and field(parent, name) == node else None


def enclosing(node: Node | None, *kinds: str) -> Node | None:
    while node and (node := node.parent) and node.type not in kinds:
        pass
    return node


def scope_of(node: Node) -> Node | None:
    """The class or function in which a name is bound; ``None`` at the top of a module."""
    named = holder(node, CLASS, "name") or holder(node, FUNCTION, "name")
    return enclosing(named or node, CLASS, FUNCTION, "lambda")


def receiver(node: Node) -> Node | None:
    """The ``x`` of ``x.name``."""
    return field(holder(node, "attribute", "attribute"), "object")


def is_bound(node: Node) -> bool:
    """Whether the name or attribute is defined or assigned here."""
    target = holder(node, "attribute", "attribute") or node
    if target.parent and target.parent.type in ("pattern_list", "tuple_pattern"):
        target = target.parent
    places = (("assignment", "left"), (CLASS, "name"), (FUNCTION, "name"))
    return any(holder(target, *place) for place in places)


def owner_of(node: Node) -> Node | None:
    """The class that declares this member, in its body or its slots, or reaches it by ``self``."""
    if through := receiver(node):
        return enclosing(node, CLASS) if spelling(through) in ("self", "cls") else None
    scope = scope_of(node)
    declares = is_bound(node) or is_listed(node, "__slots__", "__match_args__")
    return scope if declares and scope and scope.type == CLASS else None


def is_listed(node: Node, *lists: str) -> bool:
    """Whether it is a string in a statement that starts with one of these names."""
    statement = enclosing(node, "expression_statement", "assignment", "augmented_assignment")
    while statement and statement.parent and statement.parent.type not in ("block", "module"):
        statement = statement.parent
    return node.type == "string_content" and spelling(statement).startswith(lists)


def function_taking(node: Node) -> Node | None:
    """The function of which this name is a parameter."""
    parent = node.parent
    if parent and parent.type.endswith("_parameter") and parent.children[0] == node:
        parent = parent.parent
    return holder(parent, FUNCTION, "parameters")


def fit(use: Node, declaration: Node) -> int:
    """How well ``x.name`` suits a member: 2 well, 1 oddly, 0 if the call would raise."""
    call = holder(use.parent, "call", "function")
    function = holder(declaration, FUNCTION, "name")
    decorated = holder(function, "decorated_definition", "definition")
    decorators = "".join(map(spelling, decorated.children[:-1])) if decorated else ""
    is_method = function and not re.search(r"property|\.(setter|deleter)", decorators)
    if not (call and is_method):
        return 1 if call or is_method else 2
    arguments, parameters = field(call, "arguments"), field(function, "parameters")
    if not (arguments and parameters) or re.sub(r"@[\w.]*(method|overload)", "", decorators):
        return 2
    given = arguments.named_children if arguments.type == "argument_list" else [arguments]
    given = [each for each in given if each.type != "comment"]
    taken = [each for each in parameters.named_children if re.match(r"[\w*]", spelling(each))]
    if any(each.type in _SPLATS for each in given) or any(
        re.match(r"\*+\w", spelling(each)) for each in taken
    ):
        return 2
    taken = [each for each in taken if spelling(each) != "*"]["staticmethod" not in decorators :]
    needed = sum("default" not in each.type for each in taken)
    names = {re.split(r"\W", spelling(each))[0] for each in taken}
    keywords = {spelling(field(e, "name")) for e in given if e.type == "keyword_argument"}
    return 2 if needed <= len(given) <= len(taken) and keywords <= names else 0
