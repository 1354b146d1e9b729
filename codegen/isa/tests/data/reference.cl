// The kernel whose code object, as clang and lld make it, ours is compared with.

static int local_id(void) {
    return __builtin_amdgcn_workitem_id_x() + 8 * __builtin_amdgcn_workitem_id_y();
}

__attribute__((reqd_work_group_size(8, 8, 1)))
kernel void reference(global int *data) {
    local int shared[64];
    volatile int scratch[40];
    int id = local_id();
    shared[id] = data[id];
    scratch[data[1]] = 3;
    __builtin_amdgcn_s_barrier();
    int group = __builtin_amdgcn_workgroup_id_x() + __builtin_amdgcn_workgroup_id_z();
    if (id < group)
        data[id] = shared[63 - id] + scratch[id];
}
