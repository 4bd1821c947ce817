from lapsym import catalog


def list_catalog() -> dict[str, str]:
    """The catalogue's names, each with its description."""
    return {name: catalog.description(name) for name in catalog.names()}
