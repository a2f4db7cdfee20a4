# Finds the host's tools, and the environment that they need.
declare -A inherited
for name in $(compgen -e); do inherited[$name]=${!name}; done
for setting in "${environment[@]}"; do export "$setting"; done

oneapi=$(expand_home "$oneapi")
cuda=$(expand_home "$cuda")
icpx=$(expand_home "$icpx")
[[ -z $cuda || -x $cuda/bin/nvcc ]] || fail "cuda_path $cuda has no bin/nvcc"
[[ -z $cxx ]] || command -v -- "$cxx" >/dev/null || fail "the C++ compiler $cxx does not exist"

installed=${toolchain:-${XDG_DATA_HOME:-$HOME/.local/share}/cuda-sycl-agent/toolchain}/bin/icpx
if [[ -z $icpx$oneapi ]]; then
    if [ -x "$installed" ]; then
        icpx=$installed
    elif ! command -v icpx >/dev/null && [ -d /opt/intel/oneapi ]; then
        oneapi=/opt/intel/oneapi
    fi
fi
load() { local file=$1 && shift && . "$file" "$@" >/dev/null 2>&1 </dev/null; }
if [ -n "$oneapi" ]; then
    report "root.oneapi $oneapi"
    if [ -f "$oneapi/setvars.sh" ]; then
        load "$oneapi/setvars.sh" --force
    elif [ -f "$oneapi/oneapi-vars.sh" ]; then
        load "$oneapi/oneapi-vars.sh" --force
    else
        icpx=${icpx:-$oneapi/bin/icpx}
    fi
fi
[ -z "$cuda" ] || PATH=$cuda/bin:$PATH
command -v nvcc >/dev/null || [ ! -x /usr/local/cuda/bin/nvcc ] || PATH=$PATH:/usr/local/cuda/bin
named=${icpx:-$oneapi}
icpx=$(command -v -- "${icpx:-icpx}")
[[ -z $named || -n $icpx ]] || report "broken.icpx there is none at $named"
[[ -z $icpx || $icpx == /* ]] || icpx=$PWD/$icpx
# Behind a wrapper, such as ccache, only the compiler itself can say where its libraries and tools are.
real_icpx=${icpx:+$(realpath -- "$icpx")}
if [[ -n $icpx && ! -e ${real_icpx%/*}/sycl-ls ]]; then
    said=$(timeout 60 "$icpx" --version 2>/dev/null </dev/null | sed -n 's/^InstalledDir: //p')
    [ ! -x "${said%/compiler}/icpx" ] || real_icpx=${said%/compiler}/icpx
fi
# Last on the PATH, since a conda prefix also holds a linker and other tools of its own.
[ -z "$icpx" ] || PATH=$PATH:${real_icpx%/*}

# In the sandbox /bin is a folder and not a link, and a g++ started from there would miss its headers.
if [ /bin -ef /usr/bin ]; then
    PATH=:$PATH:
    PATH=${PATH//:\/bin:/:/usr/bin:}
    PATH=${PATH:1:-1}
fi

tool() {
    local name=$1 path
    shift
    path=$(type -P -- "$@" | head -n 1)
    [ -n "$path" ] || return 0
    report "tool.$name $path"
    report "real.$name $(realpath -- "$path")"
    report "stamp.$name $(stat -L --format '%Y %s' -- "$path")"
}
tool icpx "$icpx"
[ -z "$icpx" ] || report "real.icpx $real_icpx"
tool cxx "${cxx:-g++}" c++ clang++
tool python "$(expand_home "$python")"
tool sycl-ls "${real_icpx%/*}/sycl-ls" sycl-ls
for name in nvcc nvidia-smi ncu vtune ocloc bwrap; do tool "$name" "$name"; done
tool engine "$engine"

for name in $(compgen -e); do
    case $name in
    PATH | LD_LIBRARY_PATH | CPATH | LIBRARY_PATH | OCL_ICD_* | ONEAPI_* | ZE_* | CUDA_VISIBLE_DEVICES) ;;
    *) [ "${inherited[$name]-}" != "${!name}" ] || continue ;;
    esac
    report "env.$name ${!name}"
done
report "user $(id -u):$(id -g)"
report "home $HOME"
report "boot $(cat /proc/sys/kernel/random/boot_id)"
shopt -s nullglob
hidden=(/usr/sr[c] /usr/local/et[c] /usr/local/sr[c] /usr/local/va[r])
report "hidden ${hidden[*]}"
nodes=(/dev/nvidia* /dev/dri/* /dev/kf[d] /dev/dx[g])
report "nodes ${nodes[*]}"
[ ${#nodes[@]} = 0 ] || report "groups $(stat --format %g -- "${nodes[@]}" | sort -u | xargs)"
report done
