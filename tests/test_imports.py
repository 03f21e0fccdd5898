import graphlib

import grimp


def test_no_two_files_import_each_other_however_indirectly():
    graph = grimp.build_graph("photoray", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # Sorting raises, and names the files, if there is a cycle.
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)
