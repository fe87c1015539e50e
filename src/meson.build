subdir('kernels')

# Extension modules install beside the Python layer, as mbic_core._name.
foreach name : ['_criteria', '_eigen', '_pack', '_search', '_sweep', '_tails', '_tumor']
  py.extension_module(
    name, name + '.pyx',
    # Without errno and traps to preserve, square roots and selections vectorise.
    c_args: ['-fno-math-errno', '-fno-trapping-math'],
    cython_args: ['--module-name', 'mbic_core.' + name],
    dependencies: name == '_sweep' ? [kernels] : [],
    subdir: 'mbic_core',
    install: true,
  )
endforeach
