//: status success failure out_of_memory invalid_value not_ready
enum status { success = 0, invalid_value = 1, out_of_memory = 2, not_ready = 600, failure = 999 };

//: source_api_version
// The version of the runtime API that the source was read as.
inline constexpr int source_api_version = 13000;

//: last_error
struct error_record {
  c2s::status code = c2s::success;
  std::string message;
};

inline error_record& last_error() {
  thread_local error_record last;
  return last;
}

//: describe
inline const char* describe(c2s::status code) {
  return code == c2s::success ? "no error" : code == c2s::not_ready ? "not ready" : c2s::last_error().message.c_str();
}

//: attempt
// SYCL reports errors by exceptions. This gives a status instead, for code that checks one.
template <typename F>
c2s::status attempt(F call) {
  try {
    call();
    return c2s::success;
  } catch (const sycl::exception& error) {
    const bool memory = error.code() == sycl::errc::memory_allocation, invalid = error.code() == sycl::errc::invalid;
    c2s::last_error() = {memory ? c2s::out_of_memory : invalid ? c2s::invalid_value : c2s::failure, error.what()};
    return c2s::last_error().code;
  }
}

//: stream
using stream = sycl::queue*;

//: independent
// The flag of a stream that is not ordered with the default queue.
inline constexpr unsigned independent = 1;

//: default_queue
inline sycl::queue& default_queue() {
  static sycl::queue queue([](sycl::exception_list errors) { std::rethrow_exception(*errors.begin()); },
                           sycl::property::queue::in_order());
  return queue;
}

//: streams
struct stream_table {
  std::mutex lock;
  std::map<c2s::stream, unsigned> flags;
};

inline stream_table& streams() {
  static stream_table table;
  return table;
}

//: queue
// The queue of a stream, or the default queue. SYCL does not order the two, so each first waits for the other.
inline sycl::queue& queue(c2s::stream stream = nullptr) {
  const std::lock_guard guard(c2s::streams().lock);
  for (auto [other, flags] : c2s::streams().flags) {
    if (flags & c2s::independent) continue;
    if (!stream) other->wait_and_throw();
    if (stream == other) c2s::default_queue().wait_and_throw();
  }
  return stream ? *stream : c2s::default_queue();
}

//: wait_for_device
inline void wait_for_device() {
  const std::lock_guard guard(c2s::streams().lock);
  for (auto [stream, flags] : c2s::streams().flags) stream->wait_and_throw();
  c2s::default_queue().wait_and_throw();
}

//: create_stream
inline c2s::stream create_stream(unsigned flags = 0) {
  const sycl::queue& first = c2s::default_queue();
  const auto stream = new sycl::queue(first.get_context(), first.get_device(), sycl::property::queue::in_order());
  const std::lock_guard guard(c2s::streams().lock);
  c2s::streams().flags[stream] = flags;
  return stream;
}

//: destroy_stream
inline void destroy_stream(c2s::stream stream) {
  stream->wait_and_throw();
  const std::lock_guard guard(c2s::streams().lock);
  c2s::streams().flags.erase(stream);
  delete stream;
}

//: launch
// Where a kernel runs, and at what size.
struct launch {
  c2s::extent3 groups, shape;
  size_t local_bytes;
  c2s::stream stream;

  launch(c2s::extent3 groups, c2s::extent3 shape, size_t local_bytes = 0, c2s::stream stream = nullptr)
      : groups(groups), shape(shape), local_bytes(local_bytes), stream(stream) {}

  sycl::queue& queue() const { return c2s::queue(stream); }
  sycl::nd_range<3> range() const { return {groups.range() * shape.range(), shape.range()}; }
};

//: single_row
// The launch with each work-group laid out as one row, so that its sub-groups are the warps.
inline sycl::nd_range<3> single_row(c2s::launch launch) {
  launch.shape = launch.shape.x * launch.shape.y * launch.shape.z;
  return launch.range();
}

//: whole_warps
// Sub-groups never cross a row of a work-group, while warps do.
inline sycl::nd_range<3> whole_warps(const c2s::launch& launch) {
  if (launch.shape.y * launch.shape.z > 1 && launch.shape.x % 32 != 0)
    throw sycl::exception(sycl::errc::nd_range, "this kernel needs rows that are a multiple of 32 work-items");
  return launch.range();
}

//: allocate
template <typename T>
void allocate(T** out, size_t bytes, sycl::usm::alloc kind) {
  *out = static_cast<T*>(sycl::aligned_alloc(256, bytes, c2s::default_queue(), kind));
  if (bytes && !*out) throw sycl::exception(sycl::errc::memory_allocation, "out of memory");
}

//: release
// sycl::free does not wait for the kernels that still use the memory.
inline void release(const void* memory) {
  c2s::wait_for_device();
  sycl::free(const_cast<void*>(memory), c2s::default_queue());
}

//: copy_async
// The caller may reuse ordinary host memory as soon as this returns.
inline void copy_async(sycl::queue& queue, void* to, const void* from, size_t bytes) {
  sycl::event copied = queue.memcpy(to, from, bytes);
  for (const void* side : {from, static_cast<const void*>(to)})
    if (sycl::get_pointer_type(side, queue.get_context()) == sycl::usm::alloc::unknown) copied.wait();
}

//: copy_rows
inline void copy_rows(sycl::queue& queue, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                      size_t height) {
  for (size_t row = 0; row < height; ++row)
    queue.memcpy(static_cast<char*>(to) + row * to_pitch, static_cast<const char*>(from) + row * from_pitch, width);
  queue.wait_and_throw();
}

//: moment event
// A point in a queue, and the time at which the queue got there.
struct moment {
  sycl::event reached;
  std::chrono::steady_clock::time_point time;
};

using event = std::shared_ptr<moment>;

//: record
inline void record(const c2s::event& event, sycl::queue& queue) {
  event->reached = queue.submit([&](sycl::handler& handler) {
    handler.host_task([moment = std::weak_ptr(event)] {
      if (const auto alive = moment.lock()) alive->time = std::chrono::steady_clock::now();
    });
  });
}

//: wait_for_event
inline void wait_for_event(sycl::queue& queue, const c2s::event& event) {
  queue.submit([&](sycl::handler& handler) {
    handler.depends_on(event->reached);
    handler.host_task([] {});
  });
}

//: progress
inline c2s::status progress(const c2s::event& event) {
  const auto state = event->reached.get_info<sycl::info::event::command_execution_status>();
  return state == sycl::info::event_command_status::complete ? c2s::success : c2s::not_ready;
}

//: milliseconds
inline float milliseconds(const c2s::event& start, const c2s::event& stop) {
  sycl::event::wait({start->reached, stop->reached});
  return std::chrono::duration<float, std::milli>(stop->time - start->time).count();
}

//: require_only_device
// ONEAPI_DEVICE_SELECTOR chooses the one device that the program sees.
inline void require_only_device(int index) {
  if (index != 0) throw sycl::exception(sycl::errc::invalid, "only device 0 exists");
}

//: device_facts
struct device_facts {
  char name[256] = {};
  size_t totalGlobalMem, sharedMemPerBlock, sharedMemPerMultiprocessor;
  int multiProcessorCount, maxThreadsPerBlock, maxThreadsPerMultiProcessor, maxThreadsDim[3], clockRate, l2CacheSize;
  int managedMemory, concurrentManagedAccess, pageableMemoryAccess, computeMode = 0;
  int warpSize = 32, maxGridSize[3] = {std::numeric_limits<int>::max(), 65535, 65535};
  // SYCL has no compute capability. This one turns on every feature that the source tests for.
  int major = 9, minor = 0;

  device_facts() {
    namespace info = sycl::info::device;
    const sycl::device device = c2s::default_queue().get_device();
    device.get_info<info::name>().copy(name, sizeof(name) - 1);
    totalGlobalMem = device.get_info<info::global_mem_size>();
    sharedMemPerBlock = sharedMemPerMultiprocessor = device.get_info<info::local_mem_size>();
    multiProcessorCount = device.get_info<info::max_compute_units>();
    maxThreadsPerBlock = std::min<size_t>(device.get_info<info::max_work_group_size>(), 1024);
    maxThreadsPerMultiProcessor = maxThreadsDim[0] = maxThreadsDim[1] = maxThreadsDim[2] = maxThreadsPerBlock;
    clockRate = device.get_info<info::max_clock_frequency>() * 1000;
    l2CacheSize = device.get_info<info::global_mem_cache_size>();
    managedMemory = device.has(sycl::aspect::usm_shared_allocations);
    concurrentManagedAccess = device.has(sycl::aspect::usm_atomic_shared_allocations);
    pageableMemoryAccess = device.has(sycl::aspect::usm_system_allocations);
  }
};
