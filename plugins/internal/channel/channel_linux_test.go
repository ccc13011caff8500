package channel

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T) (platform, plugin *Channel) {
	platform, offer, err := Offer()
	must(t, err)
	t.Cleanup(platform.Close)
	plugin, err = Join(offer)
	must(t, err)
	t.Cleanup(plugin.Close)
	return platform, plugin
}

func send(c *Channel, message []byte) error {
	return c.Send(func(b []byte) ([]byte, error) { return append(b, message...), nil })
}

func TestMessagesOfAnySizeComeBack(t *testing.T) {
	const fits = len(mailbox{}.data)
	random := rand.NewChaCha8([32]byte{})
	for _, places := range []int32{0, 2} {
		platform, plugin := connect(t)
		ended := make(chan error)
		go func() {
			for {
				plugin.spinner = spinner{places: places}
				message, err := plugin.Receive()
				if err == nil {
					err = send(plugin, bytes.Clone(message))
				}
				if err != nil {
					ended <- err
					return
				}
			}
		}()
		sizes := []int{0, 1, minBuffer - headerSize, minBuffer, fits, fits + 1, 3 * maxIdleBuffer}
		for range 500 {
			sizes = append(sizes, int(random.Uint64()%300))
		}
		for _, size := range sizes {
			platform.spinner = spinner{places: places}
			message := make([]byte, size)
			_, _ = random.Read(message)
			must(t, send(platform, message))
			got, err := platform.Receive()
			if must(t, err); !bytes.Equal(got, message) {
				t.Fatalf("a message of %d bytes came back changed", size)
			}
		}
		if cap(platform.buffer) > maxIdleBuffer {
			t.Errorf("a buffer of %d bytes is kept", cap(platform.buffer))
		}
		platform.Close()
		if err := <-ended; !errors.Is(err, ErrClosed) {
			t.Errorf("the other end got %v", err)
		}
	}
}

func TestAWatchedMailboxSparesThePipe(t *testing.T) {
	platform, plugin := connect(t)
	platform.out.close()
	plugin.inbox.watch()
	must(t, send(platform, []byte("hello")))
	if got, err := plugin.Receive(); err != nil || string(got) != "hello" {
		t.Errorf("got %q, %v", got, err)
	}
	plugin.inbox.watch()
	plugin.inbox.unwatch()
	if err := send(platform, nil); !errors.Is(err, ErrClosed) {
		t.Errorf("with nobody watching, got %v", err)
	}
}

func TestInterruptEndsAWait(t *testing.T) {
	for name, wait := range map[string]func(*Channel) error{
		"Receive": func(c *Channel) error { _, err := c.Receive(); return err },
		"Send":    func(c *Channel) error { return send(c, make([]byte, maxIdleBuffer)) },
	} {
		for end := range 2 {
			platform, plugin := connect(t)
			platform.AllowSpinning()
			time.AfterFunc(time.Millisecond, []*Channel{platform, plugin}[end].Interrupt)
			if err := wait(platform); !errors.Is(err, ErrClosed) {
				t.Errorf("%s gave %v", name, err)
			}
		}
	}
}

func TestAWrongLengthIsRefused(t *testing.T) {
	for name, spoil := range map[string]func(*Channel){
		"too long":  func(c *Channel) { _, _ = c.out.transfer([]byte{255, 255, 255, 255}) },
		"too short": func(c *Channel) { _, _ = c.out.transfer([]byte{1, 0, 0, 0, 7, 7}) },
		"mailbox":   func(c *Channel) { c.outbox.length.Store(mailboxSize); c.outbox.state.Store(filled) },
	} {
		platform, plugin := connect(t)
		spoil(plugin)
		if _, err := platform.Receive(); !errors.Is(err, errLength) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOnlyTheOfferedFilesAreJoinedAndNoneIsLeftOpen(t *testing.T) {
	connect(t) // Go's poller opens its own files
	before, err := os.ReadDir("/proc/self/fd")
	must(t, err)
	platform, offer, err := Offer()
	must(t, err)
	if os.Truncate(offer.Mailboxes.Path, 0) == nil {
		t.Error("the shared memory can be taken away")
	}
	offer.Mailboxes.Path = offer.Requests.Path
	if _, err := Join(offer); err == nil {
		t.Error("another file was joined")
	}
	platform.Close()
	after, err := os.ReadDir("/proc/self/fd")
	if must(t, err); len(after) != len(before) {
		t.Errorf("%d files were open, and now %d are", len(before), len(after))
	}
}

func TestChannelsLeaveMostDescriptorsToOthers(t *testing.T) {
	const limit = 128
	var was syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &was))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: limit, Max: was.Max}))
	t.Cleanup(func() { must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &was)) })
	offered := 0
	for c, _, err := Offer(); err == nil; c, _, err = Offer() {
		t.Cleanup(c.Close)
		offered++
	}
	if offered == 0 {
		t.Error("no channel was offered")
	}
	for range limit / 2 {
		file, err := os.Open(os.DevNull)
		must(t, err)
		t.Cleanup(func() { must(t, file.Close()) })
	}
}
