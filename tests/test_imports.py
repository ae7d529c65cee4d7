import sys

import grimp


def test_the_checker_imports_only_itself_flint_numpy_scipy_and_the_standard_library():
    imports = grimp.build_graph("exactnets", include_external_packages=True, cache_dir=None)
    used = imports.find_upstream_modules("exactnets.checker", as_package=True)
    assert used - sys.stdlib_module_names == {"flint", "numpy", "scipy"}
