# Node 24, on which the packaging tests run besides the Node that runs them.
prefix=$VOLGUARD_TEST_TOOLS/node24
[[ -x $prefix/bin/node ]] || micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge nodejs=24
