// Command open_notes checks a signed note with Go's own implementation of the format.
//
//	open_notes PUBLIC_KEY PRIVATE_KEY < note
//
// It verifies the note, and prints it as Go signs the same text.
package main

import (
	"io"
	"log"
	"os"

	"golang.org/x/mod/sumdb/note"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	verifier := must(note.NewVerifier(os.Args[1]))
	signer := must(note.NewSigner(os.Args[2]))
	opened := must(note.Open(must(io.ReadAll(os.Stdin)), note.VerifierList(verifier)))
	must(os.Stdout.Write(must(note.Sign(&note.Note{Text: opened.Text}, signer))))
}
