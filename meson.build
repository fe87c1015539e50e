project(
  'mbic-core', 'c', 'cython',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'c_std=gnu11'],
)

py = import('python').find_installation(pure: false)

checked = get_option('bounds_checks') ? 'True' : 'False'
add_project_arguments(
  '-X', 'language_level=3,cdivision=True,wraparound=False',
  '-X', f'boundscheck=@checked@,initializedcheck=@checked@',
  language: 'cython',
)

subdir('src')
install_subdir(
  'mbic_core',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
)
