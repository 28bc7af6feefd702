// Command hello is a small Go program.
package main

func main() { println("hello") }
