from graphlib import TopologicalSorter

import grimp


def test_no_import_runs_in_a_circle():
    """Imports inside functions count too. Those for type checking alone never run."""
    packages = "quaero", "jobs", "crawler", "places"
    graph = grimp.build_graph(*packages, exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}

    assert set(TopologicalSorter(imports).static_order()) == graph.modules
