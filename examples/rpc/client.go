// Drive `zot rpc` from Go, with the standard library alone:  go run client.go "PROMPT" [zot's flags]
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
)

type frame struct {
	Type, Delta, Name, Reason, Error string
	Success                          bool
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("give a prompt")
	}
	if err := ask(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func ask(prompt string, flags []string) error {
	binary := os.Getenv("ZOT_BINARY")
	if binary == "" {
		binary = "zot"
	}
	zot := exec.Command(binary, append([]string{"rpc"}, flags...)...)
	zot.Stderr = os.Stderr
	stdin, err := zot.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := zot.StdoutPipe()
	if err != nil {
		return err
	}
	if err := zot.Start(); err != nil {
		return err
	}
	defer zot.Wait()
	defer stdin.Close() // zot exits when its stdin closes

	commands := json.NewEncoder(stdin)
	for _, command := range []map[string]string{
		{"id": "1", "type": "hello", "token": os.Getenv("ZOTCORE_RPC_TOKEN")},
		{"id": "2", "type": "prompt", "message": prompt},
	} {
		if err := commands.Encode(command); err != nil {
			return err
		}
	}

	frames := json.NewDecoder(stdout)
	for {
		var f frame
		if err := frames.Decode(&f); err != nil {
			return fmt.Errorf("zot stopped early: %w", err)
		}
		switch {
		case f.Type == "text_delta":
			fmt.Print(f.Delta)
		case f.Type == "tool_call":
			log.Printf("[%s]", f.Name)
		case f.Type == "retry":
			fmt.Printf("\n[starting again: %s]\n", f.Error)
		case f.Type == "done" && f.Reason == "end":
			fmt.Println()
			return nil
		case f.Type == "done", f.Type == "response" && !f.Success:
			return errors.New(f.Error)
		}
	}
}
