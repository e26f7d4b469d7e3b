add_library(sort_peers MODULE EXCLUDE_FROM_ALL sort_peers.cu)

# The toolkit's CUB has no batched top-k, so `./dev bench` names the headers of a newer one.
if(CULLKIT_NEWER_CCCL)
  add_library(topk_peer MODULE EXCLUDE_FROM_ALL topk_peer.cu)
  target_include_directories(topk_peer BEFORE PRIVATE ${CULLKIT_NEWER_CCCL})
endif()
