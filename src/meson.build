# Extension modules install beside the Python layer, as mbic_core._name.
py.extension_module('_pack', '_pack.pyx', subdir: 'mbic_core', install: true)
