# One static library per instruction set; dispatch.c chooses among them at run time.
instruction_sets = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': [
      '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mavx512vnni', '-mavx512vpopcntdq', '-mfma',
      '-mprefer-vector-width=512',
    ],
  }
elif host_machine.cpu_family() == 'aarch64'
  instruction_sets += {'neon': []}
endif

kernel_libraries = []
foreach name, flags : instruction_sets
  flags += ['-fno-trapping-math', '-ffp-contract=fast']
  kernel_libraries += static_library(name, name + '.c', c_args: flags, pic: true)
endforeach
kernels = declare_dependency(
  sources: files('dispatch.c'),
  include_directories: '.',
  link_with: kernel_libraries,
)
