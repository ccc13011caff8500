package channel

import (
	"cmp"
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tsdlplatform/tsdl-platform/plugins/internal/pb"
)

const memorySize = 2 * mailboxSize

// files are what one end holds of the operating system.
type files struct {
	in, out *pipe
	shared  *os.File
	memory  []byte
}

// Offer makes a channel, and returns the platform's end with what [Join] needs.
func Offer() (_ *Channel, _ *pb.Channel, err error) {
	c, offer := new(Channel), new(pb.Channel)
	defer c.closeOnError(&err)
	if c.out, offer.Requests, err = makePipe(unix.SYS_WRITE); err != nil {
		return nil, nil, err
	}
	if c.in, offer.Responses, err = makePipe(unix.SYS_READ); err != nil {
		return nil, nil, err
	}
	fd, err := unix.MemfdCreate("tsdl-lane", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, nil, os.NewSyscallError("memfd_create", err)
	}
	c.shared = os.NewFile(uintptr(fd), "mailboxes")
	if err := checkSpare(fd); err != nil {
		return nil, nil, err
	}
	if err := c.shared.Truncate(memorySize); err != nil {
		return nil, nil, err
	}
	// If the plugin could shrink the file, the platform would crash when it next read the memory.
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL); err != nil {
		return nil, nil, os.NewSyscallError("fcntl", err)
	}
	if offer.Mailboxes, err = describe(fd); err != nil {
		return nil, nil, err
	}
	if c.outbox, c.inbox, err = c.mapMemory(fd); err != nil {
		return nil, nil, err
	}
	return c, offer, nil
}

// checkSpare keeps channels, which a lane can do without, from taking descriptors that files and connections need.
// A new descriptor has the lowest free number, so channels stay within the first quarter of the process's limit.
func checkSpare(fd int) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return os.NewSyscallError("getrlimit", err)
	}
	if uint64(fd) >= limit.Cur/4 {
		return fmt.Errorf("over a quarter of the limit of %d open files is in use", limit.Cur)
	}
	return nil
}

// Join returns the plugin's end of a channel.
func Join(offer *pb.Channel) (_ *Channel, err error) {
	c := new(Channel)
	defer c.closeOnError(&err)
	if c.in, err = joinPipe(offer.Requests, unix.O_RDONLY, unix.SYS_READ); err != nil {
		return nil, err
	}
	if c.out, err = joinPipe(offer.Responses, unix.O_WRONLY, unix.SYS_WRITE); err != nil {
		return nil, err
	}
	fd, err := reopen(offer.Mailboxes, unix.O_RDWR)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	if c.inbox, c.outbox, err = c.mapMemory(fd); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Channel) closeOnError(err *error) {
	if *err != nil {
		c.Close()
	}
}

func (f *files) mapMemory(fd int) (requests, responses *mailbox, err error) {
	if f.memory, err = unix.Mmap(fd, 0, memorySize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
		return nil, nil, os.NewSyscallError("mmap", err)
	}
	both := (*[2]mailbox)(unsafe.Pointer(&f.memory[0]))
	return &both[0], &both[1], nil
}

func (f *files) releaseMemory() {
	if f.memory != nil {
		_ = unix.Munmap(f.memory)
	}
	if f.shared != nil {
		_ = f.shared.Close()
	}
	f.memory, f.shared = nil, nil
}

func describe(fd int) (*pb.OpenFile, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return nil, os.NewSyscallError("fstat", err)
	}
	device := uint64(stat.Dev) //nolint:unconvert // it is narrower on some processors
	return &pb.OpenFile{Path: fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd), Device: device, Inode: stat.Ino}, nil
}

// reopen opens another process's file. It looks first, because the path leads elsewhere once that
// process has closed the file, or if this one sees another /proc.
func reopen(file *pb.OpenFile, mode int) (int, error) {
	place, err := unix.Open(file.GetPath(), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, &os.PathError{Op: "open", Path: file.GetPath(), Err: err}
	}
	defer unix.Close(place)
	found, err := describe(place)
	if err != nil {
		return 0, err
	}
	if found.Device != file.Device || found.Inode != file.Inode {
		return 0, fmt.Errorf("%s is not the file that was offered", file.Path)
	}
	fd, err := unix.Open(fmt.Sprint("/proc/self/fd/", place), mode|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, &os.PathError{Op: "open", Path: file.Path, Err: err}
	}
	return fd, nil
}

// A pipe is the end of one that either reads or writes. Unlike a socket, it does not wake the
// sender's poller each time that the receiver has read.
type pipe struct {
	file *os.File
	// trap is the system call, and poll repeats a function until that reports success.
	trap uintptr
	poll func(func(fd uintptr) bool) error
	// try is the method attempt, bound once. It moves n bytes of data, or sets errno.
	try   func(fd uintptr) bool
	data  []byte
	n     int
	errno syscall.Errno
}

// makePipe keeps only one end. Through its entry in /proc, the plugin can open the other.
func makePipe(trap uintptr) (*pipe, *pb.OpenFile, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_NONBLOCK|unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	own, other := ends[0], ends[1]
	if trap == unix.SYS_WRITE {
		own, other = other, own
	}
	_ = unix.Close(other)
	p, err := newPipe(own, trap)
	offer, statErr := describe(own)
	return p, offer, cmp.Or(err, statErr)
}

func joinPipe(file *pb.OpenFile, mode int, trap uintptr) (*pipe, error) {
	fd, err := reopen(file, mode)
	if err != nil {
		return nil, err
	}
	return newPipe(fd, trap)
}

// newPipe returns a pipe to be closed even with an error.
func newPipe(fd int, trap uintptr) (*pipe, error) {
	p := &pipe{file: os.NewFile(uintptr(fd), "pipe"), trap: trap}
	conn, err := p.file.SyscallConn()
	if err != nil {
		return p, err
	}
	p.poll, p.try = conn.Read, p.attempt
	if trap == unix.SYS_WRITE {
		p.poll = conn.Write
	}
	return p, nil
}

// transfer waits until it can read or write at least one byte of data.
func (p *pipe) transfer(data []byte) (int, error) {
	p.data = data
	err := p.poll(p.try)
	p.data = nil
	if err != nil || p.errno != 0 || p.n == 0 {
		return 0, ErrClosed
	}
	return p.n, nil
}

// attempt cannot block, so it need not tell Go's scheduler, which would wake its monitor thread each time.
func (p *pipe) attempt(fd uintptr) (done bool) {
	for {
		n, _, errno := unix.RawSyscall(p.trap, fd, uintptr(unsafe.Pointer(&p.data[0])), uintptr(len(p.data)))
		if errno != unix.EINTR {
			p.n, p.errno = int(n), errno
			return errno != unix.EAGAIN
		}
	}
}

func (p *pipe) close() {
	if p != nil {
		_ = p.file.Close()
	}
}

func yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
