package unpack

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	. "github.com/firesteel/firesteel/internal/testkit"
)

// sample has text, zeros and noise, which compressors store in different ways.
func sample(size int) []byte {
	noise := make([]byte, size/3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it cannot fail
	return slices.Concat(bytes.Repeat([]byte("text "), size/15), make([]byte, size/3), noise)
}

// made is what script leaves of a file called disk.
func made(t testing.TB, content []byte, script string) []byte {
	_, disk := RunOnDisk(t, content, script)
	return disk
}

func packed(t testing.TB, content []byte, command string) []byte {
	return made(t, content, "cat disk | "+command+" >packed; mv packed disk")
}

func unpackAll(file io.Reader) ([]byte, Format, error) {
	r, err := NewReader(file)
	if err != nil {
		return nil, "", err
	}
	content, err := io.ReadAll(io.LimitReader(r, 8<<20))
	return content, r.Format, err
}

func TestWhatTheRealToolsPack(t *testing.T) {
	content := sample(300_000)
	for command, want := range map[string]Format{
		"cat": Raw, "gzip": Gzip, "bzip2": Bzip2, "zstd": Zstd, "zstd --long=26": Zstd, "pzstd -q": Zstd,
		"xz -9": XZ, "xz -0 -T2 --block-size=50001": XZ, "xz -0 -C none": XZ, "xz -0 -C crc32": XZ, "xz -0 -C sha256": XZ,
	} {
		file := packed(t, content, command)
		got, format, err := unpackAll(iotest.HalfReader(bytes.NewReader(slices.Concat(file, file))))
		Must(t, err)
		Equal(t, command, format, want)
		Equal(t, command+", twice over", bytes.Equal(got, slices.Concat(content, content)), true)
	}
}

func TestPaddingBetweenXZStreams(t *testing.T) {
	file := packed(t, []byte("one"), "xz -0")
	got, _, err := unpackAll(bytes.NewReader(slices.Concat(file, make([]byte, 8), packed(t, nil, "xz"), file, make([]byte, 4))))
	Must(t, err)
	Equal(t, "the content", string(got), "oneone")
}

func TestWhatWouldTakeTooMuchIsRefused(t *testing.T) {
	for command, want := range map[string]string{
		"xz --lzma2=preset=0,dict=65MiB": "dictionary is 96 MiB, and the limit is 64",
		"xz --x86 --lzma2=preset=0":      "filter other than LZMA2",
		"zstd --long=27":                 "window is over the limit of 64 MiB",
	} {
		_, _, err := unpackAll(bytes.NewReader(packed(t, sample(300_000), command)))
		Fails(t, err, want)
	}
}

func TestACutOrDamagedFileNeverEndsWell(t *testing.T) {
	content := sample(900)
	for _, command := range []string{"gzip", "bzip2 -1", "zstd -1", "xz --lzma2=dict=4KiB --block-size=400"} {
		file := packed(t, content, command)
		for at := len(xzMagic); at < len(file); at++ {
			_, _, err := unpackAll(bytes.NewReader(file[:at]))
			Fails(t, err, "damaged or cut short")
			Equal(t, "it passes for an end", errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF), false)

			damaged := slices.Clone(file)
			damaged[at] ^= 0x10
			if got, _, err := unpackAll(bytes.NewReader(damaged)); err == nil && !bytes.Equal(got, content) {
				t.Errorf("%s: damage at byte %d went unnoticed", command, at)
			}
		}
	}
}

func TestTheFilesOwnErrorIsPassedOn(t *testing.T) {
	broken := errors.New("the download failed")
	for _, command := range []string{"cat", "gzip", "bzip2", "zstd", "xz -0"} {
		for _, length := range []int{0, 3, 100} {
			_, _, err := unpackAll(io.MultiReader(bytes.NewReader(packed(t, sample(900), command)[:length]), iotest.ErrReader(broken)))
			Equal(t, command, err, broken)
		}
	}
}

func TestForeignContentIsNamed(t *testing.T) {
	for want, start := range map[string][]byte{
		"qcow2 image; convert": []byte("QFI\xfb\x00\x00\x00\x03"),
		"VMDK":                 []byte("KDMV\x01\x00"),
		"web page":             []byte("\n<!DOCTYPE html><title>Log in</title>"),
		"is text":              []byte(`{"error": "no such file"}`),
		"empty":                nil,
		"tar archive":          made(t, nil, "touch a; tar cf disk a"),
		"twice, with gzip":     packed(t, nil, "gzip"),
		"ISO image":            append(make([]byte, 32769), "CD001"...),
	} {
		Fails(t, Foreign(start), want)
	}
	Must(t, Foreign(made(t, bytes.Repeat([]byte("old data"), 1<<18), "sgdisk -n 1:0:0 disk")))
}

func FuzzXZ(f *testing.F) {
	f.Add(packed(f, sample(900), "xz --lzma2=dict=4KiB --block-size=400"))
	f.Add(packed(f, sample(90), "xz --lzma2=dict=4KiB -T2 -C none"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, _, err := unpackAll(bytes.NewReader(file)); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%v passes for an end", err)
		}
	})
}
