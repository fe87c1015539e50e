# Extension modules install beside the Python layer, as mbic_core._name.
