// libunwind's archive for other processes refers to these, but calls them only when it works on its own
// process, which jobperf never asks. Its second archive would bring _Unwind_* functions that replace
// libgcc's, and liblzma would be one more library to ship. The stubs are weak, since some builds of the
// archive have their own.
#include <cstdlib>

#define JOBPERF_STUB(function, symbol)                                  \
  [[gnu::weak, gnu::visibility("hidden")]] void function() asm(symbol); \
  void function() {                                                     \
    std::abort();                                                       \
  }

JOBPERF_STUB(unused_setcontext, "_Ux86_64_setcontext")
JOBPERF_STUB(unused_index_decode, "lzma_index_buffer_decode")
JOBPERF_STUB(unused_index_end, "lzma_index_end")
JOBPERF_STUB(unused_index_size, "lzma_index_size")
JOBPERF_STUB(unused_uncompressed_size, "lzma_index_uncompressed_size")
JOBPERF_STUB(unused_stream_decode, "lzma_stream_buffer_decode")
JOBPERF_STUB(unused_footer_decode, "lzma_stream_footer_decode")
