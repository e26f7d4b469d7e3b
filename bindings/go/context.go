package cullkit

import (
	"sync/atomic"
	"unsafe"

	"cullkit/internal/raw"
)

// A DeviceType is a kind of device.
type DeviceType int32

// The kinds of device.
const (
	CPU DeviceType = iota
	CUDA
)

// ContextOptions choose a device. The zero value is the CPU.
type ContextOptions struct {
	DeviceType DeviceType
	DeviceID   int // the GPU's number
	CPUThreads int // most threads in one CPU run: 1 starts none, and 0 is one a core
}

// A Context is one device, with its memory pool or its thread count.
type Context struct {
	handle  *handle
	name    string
	ptx     bool
	threads int

	scratches *scratchPool
}

// A device is a C context, which outlives its Context while operators, streams or buffers need it.
type device struct {
	context unsafe.Pointer
	id      raw.DLDevice
	users   atomic.Int64
}

var host = raw.DLDevice{DeviceType: raw.DLCPU}

func (d *device) leave() {
	if d.users.Add(-1) == 0 {
		raw.Cull_context_destroy(d.context)
	}
}

// CUDADeviceCount counts the GPUs. With none, the error is an [ErrNoDevice] that says why.
func CUDADeviceCount() (int, error) {
	var count int32
	err := invoke(func() int32 { return raw.Cull_cuda_device_count(&count) })
	return int(count), err
}

// CUDABuild says what the library has for GPUs, such as "CUDA 12.9, code for sm_80 sm_90, PTX for
// sm_90". It is empty in a build without CUDA.
func CUDABuild() string { return raw.Cull_cuda_build() }

// NewContext opens a device. A CPU context never touches CUDA.
func NewContext(options ContextOptions) (*Context, error) {
	if err := checkVersion(Version()); err != nil {
		return nil, err
	}
	d := &device{id: host}
	switch options.DeviceType {
	case CPU:
	case CUDA:
		d.id = raw.DLDevice{DeviceType: raw.DLCUDA, DeviceID: narrow(options.DeviceID)}
	default:
		return nil, invalid("DeviceType: expected CPU or CUDA, got %d", options.DeviceType)
	}
	var context unsafe.Pointer
	err := contextOptions.with(func(c raw.Cull_context_options) int32 {
		c.SetDevice_type(d.id.DeviceType)
		c.SetDevice_id(d.id.DeviceID)
		c.SetCpu_threads(int64(options.CPUThreads))
		return raw.Cull_context_create(c, &context)
	})
	if err != nil {
		return nil, err
	}
	d.context = context
	scratches := new(scratchPool)
	return &Context{
		handle:    newHandle(d, scratches.close),
		scratches: scratches,
		name:      raw.Cull_context_name(context),
		ptx:       raw.Cull_context_compiles_ptx(context) != 0,
		threads:   int(raw.Cull_context_cpu_threads(context)),
	}, nil
}

var contextOptions = optionFunctions[raw.Cull_context_options]{
	raw.NewCull_context_options, raw.Cull_context_options_init, raw.DeleteCull_context_options,
}

// Name names the device, such as "NVIDIA H200" or "CPU (avx2)".
func (c *Context) Name() string { return c.name }

// CPUThreads is the most threads in one run, the caller's included, or 0 for a GPU.
func (c *Context) CPUThreads() int { return c.threads }

// CompilesPTX reports whether the library has no code for this GPU, so that the driver compiles its
// PTX. The first run of each operator then takes seconds.
func (c *Context) CompilesPTX() bool { return c.ptx }

// Close gives up the context, and frees the memory that its one-call forms have kept. Its operators,
// streams and buffers work until they are closed too.
func (c *Context) Close() error { return c.handle.close() }

// acquire gives the device. On success, the caller releases the handle.
func (c *Context) acquire() (*device, error) {
	if c == nil {
		return nil, invalid("context: expected a context, got nil")
	}
	if err := c.handle.acquire("context"); err != nil {
		return nil, err
	}
	return c.handle.device, nil
}
