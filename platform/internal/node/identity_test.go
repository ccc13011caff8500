package node

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

func TestAFolderOfFormat1KeepsItsIdentity(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/folder-1")); err != nil {
		t.Fatal(err)
	}
	if _, err := new(Cluster).identify(disk.OS, dir, "b"); managers.FaultOf(err) != managers.Wrong || !strings.Contains(err.Error(), "belongs to node a") {
		t.Errorf("another node gets %v", err)
	}
	if id, err := new(Cluster).identify(disk.OS, dir, "a"); err != nil || id.ID != "667PA67SJZ7HTFYXHRXNOYEH7Z" {
		t.Errorf("its own node gets %+v, %v", id, err)
	}
}

func TestANewFolderGetsAnIdentityOnce(t *testing.T) {
	dir := t.TempDir()
	first, err := new(Cluster).identify(disk.OS, dir, "a")
	if err != nil {
		t.Fatal(err)
	}
	if again, err := new(Cluster).identify(disk.OS, dir, "a"); err != nil || again.ID != first.ID || first.ID == "" {
		t.Errorf("%+v became %+v, %v", first, again, err)
	}
}

func TestAnUnreadableIdentityIsNotReplaced(t *testing.T) {
	for _, text := range []string{"", `{"Version":1,"Na`, `{"Version":200,"Name":"a","ID":"x"}`} {
		dir := t.TempDir()
		path := filepath.Join(dir, identityFile)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := new(Cluster).identify(disk.OS, dir, "a")
		if kept, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), path) || string(kept) != text {
			t.Errorf("%q gives %v, and becomes %q", text, err, kept)
		}
	}
}

func TestAFolderKeepsItsRole(t *testing.T) {
	for _, witness := range []bool{false, true} {
		dir := t.TempDir()
		if _, err := (&Cluster{Witness: witness}).identify(disk.OS, dir, "a"); err != nil {
			t.Fatal(err)
		}
		_, err := (&Cluster{Witness: !witness}).identify(disk.OS, dir, "a")
		if managers.FaultOf(err) != managers.Wrong || !strings.Contains(err.Error(), "an empty --data-dir") {
			t.Errorf("the other role than witness=%t gets %v", witness, err)
		}
	}
}
