# Extension modules install beside the Python layer, as mbic_core._name.
py.extension_module('_pack', '_pack.pyx', subdir: 'mbic_core', install: true)

subdir('kernels')
foreach name, needs : {'_criteria': [], '_search': [], '_sweep': [kernels]}
  py.extension_module(
    name, name + '.pyx',
    # Without errno and traps to preserve, square roots and selections vectorise.
    c_args: ['-fno-math-errno', '-fno-trapping-math'],
    cython_args: ['--module-name', 'mbic_core.' + name],
    dependencies: needs,
    subdir: 'mbic_core',
    install: true,
  )
endforeach
py.extension_module('_tumor', '_tumor.pyx', subdir: 'mbic_core', install: true)
