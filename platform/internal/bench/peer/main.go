// Command peer is a process that workloads run beside the platform.
//
//	peer spin       keeps a core busy
//	peer echo PATH  sends back what it reads from a Unix socket
//	peer hop ADDR   reads wall times from a socket, and at its end prints how old each was in nanoseconds
package main

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"time"
)

func main() {
	switch args := os.Args[1:]; {
	case len(args) == 1 && args[0] == "spin":
		for {
			_ = sha256.Sum256(nil)
		}
	case len(args) == 2 && args[0] == "hop":
		if err := hop(args[1]); err != nil {
			log.Fatal(err)
		}
	case len(args) == 2 && args[0] == "echo":
		if err := echo(args[1]); err != nil {
			log.Fatal(err)
		}
	default:
		log.Fatal("usage: peer spin | peer echo PATH | peer hop ADDR")
	}
}

func echo(path string) error {
	conn, err := net.Dial("unix", path)
	if err != nil {
		return err
	}
	defer conn.Close()
	for message := make([]byte, 1024); ; {
		n, err := conn.Read(message)
		if err == nil {
			_, err = conn.Write(message[:n])
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func hop(addr string) error {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	var ages []int64
	for sent := make([]byte, 8); ; {
		if _, err := io.ReadFull(conn, sent); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		ages = append(ages, time.Now().UnixNano()-int64(binary.BigEndian.Uint64(sent)))
	}
	for _, age := range ages {
		fmt.Println(age)
	}
	return nil
}
