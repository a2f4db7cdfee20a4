# Takes nvcc's command line, and builds the same program for the CPU reference.
set -euo pipefail
# Left relative if it was given so: the build cache takes a header with an absolute path for one of the host.
kit=$(dirname -- "$0")
mapfile -t cxx <"$kit/compiler"

compile=(-std=gnu++17 -w -fno-diagnostics-show-caret -isystem "$kit/include")
link=() inputs=() output="" only_compile="" all_cuda="" run="" only_directives="" fusing=fast
while (($#)); do
    case $1 in
    --version | -V) echo "CPU reference for CUDA 13.0, on $("${cxx[@]}" --version | head -n 1)" && exit ;;
    -Xcompiler=* | -Xlinker=* | -std=* | -isystem=* | -x=* | -fmad=* | --std=* | --fmad=* | --output-file=* | \
        --compiler-options=* | --linker-options=* | --include-path=* | --define-macro=* | --pre-include=*)
        set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
    -fmad | --fmad) [[ $2 != false ]] || fusing=off && shift ;;
    -o | --output-file) output=$2 && shift ;;
    -c | -dc | --compile | --device-c) only_compile=yes ;;
    --directives-only) only_directives=yes ;; # Our own: resolves #if and #include, and expands no macro.
    -run | --run) run=yes ;;
    -x | --x) [[ $2 != cu ]] || all_cuda=yes && shift ;;
    -std | --std) [[ $2 == c++@(03|11|14) ]] || compile+=("-std=gnu++${2#c++}") && shift ;;
    -I | -isystem | --include-path | --system-include) compile+=("-I$2") && shift ;;
    -D | --define-macro) compile+=("-D$2") && shift ;;
    -include | --pre-include) compile+=(-include "$2") && shift ;;
    -I* | -D* | -U*) compile+=("$1") ;;
    -Xcompiler | --compiler-options)
        read -ra words <<<"${2//,/ }" && compile+=("${words[@]}") link+=("${words[@]}") && shift ;;
    -Xlinker | --linker-options) link+=("-Wl,$2") && shift ;;
    -L | -l) link+=("$1$2") && shift ;;
    -lcudart* | -lcuda | -lcudadevrt | -lineinfo | -link) ;;
    -L* | -l* | -shared) link+=("$1") ;;
    -arch | -code | -gencode | -ccbin | -rdc | -maxrregcount | -Xptxas | -Xcudafe | -Xnvlink | -Werror | -t | -cudart | \
        --gpu-architecture | --gpu-code | --generate-code | --compiler-bindir | --relocatable-device-code | \
        --maxrregcount | --ptxas-options | --threads | --cudart | --default-stream | --diag-suppress | -diag-suppress | \
        --ftz | --prec-div | --prec-sqrt | --Werror | --optimize) shift ;;
    -*) ;;
    *) inputs+=("$1") ;;
    esac
    shift
done

cuda=(-D__CUDACC__ -D__NVCC__ -D__CUDA_ARCH__=900 -D__CUDACC_VER_MAJOR__=13 -D__CUDACC_VER_MINOR__=0
    -D__CUDACC_EXTENDED_LAMBDA__ -D__CUDACC_RELAXED_CONSTEXPR__ -include cuda_runtime.h -ftrack-macro-expansion=0)
# nvcc fuses a multiplication with an addition, and does not optimise on aliasing or overflow as g++ does.
semantics=(-O1 -fexpensive-optimizations "-ffp-contract=$fusing" -fno-strict-aliasing -fwrapv -fsigned-char)
! grep -qsw fma /proc/cpuinfo || semantics+=(-mfma)
# The runtime has its own handlers for these checks, so no sanitizer's library is linked.
checks=(-fsanitize=thread,alignment,object-size,float-cast-overflow,shift-exponent
    --param=tsan-distinguish-volatile=1 --param=tsan-instrument-func-entry-exit=0 -fstack-clash-protection)

[[ -z $only_directives ]] || exec "${cxx[@]}" "${cuda[@]}" "${compile[@]}" -E -fdirectives-only -x c++ "${inputs[@]}" -o "$output"

scratch=$(mktemp -d)
trap 'rm -rf -- "$scratch"' EXIT
objects=()
for input in "${inputs[@]}"; do
    name=${input##*/}
    object=$scratch/${#objects[@]}.o
    [[ -z $only_compile ]] || object=${output:-${name%.*}.o}
    if [[ $name =~ \.(o|a|so)$ ]]; then
        object=$input
    elif [[ $name == *.cu || -n $all_cuda ]]; then
        "${cxx[@]}" "${cuda[@]}" "${compile[@]}" -E -x c++ "$input" | "$kit/rewrite" >"$scratch/unit.ii"
        "${cxx[@]}" "${compile[@]}" "${semantics[@]}" "${checks[@]}" -c "$scratch/unit.ii" -o "$object"
    elif [[ $name == *.c ]]; then
        "${cxx[@]}" "${compile[@]}" -O2 -c -x c "$input" -o "$object"
    else
        "${cxx[@]}" "${compile[@]}" -O2 -c "$input" -o "$object"
    fi
    objects+=("$object")
done
[[ -z $only_compile ]] || exit 0

# The interpreter takes longer to build than most kernels, and few need it.
if grep -qs cpuref_run_ptx -- "${objects[@]}" /dev/null; then
    "${cxx[@]}" -std=c++17 -fno-strict-aliasing -I"$kit/include" -c "$kit/runtime/ptx.cpp" -o "$scratch/ptx.o"
    objects+=("$scratch/ptx.o")
fi
link+=(-Wl,--wrap={memcpy,memset,{frexp,modf,remquo,sincos}{,f}})
"${cxx[@]}" "${objects[@]}" "$kit/runtime.o" "${link[@]}" -o "${output:=a.out}"
[[ -z $run ]] || "$(realpath -- "$output")"
