from ._install import NpmPackage as NpmPackage
from ._install import install as install
from ._install import installed as installed
from ._runtime import find_node as find_node
