// A store for the tests of breakpoints. Its first argument says what it does.
// With -DLIBRARY it is the library that it loads.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef LIBRARY
void commit_in_library(int i) { printf("in %d\n", i); }
#else
void commit(int i) { printf("in %d\n", i); }
void recover(void) { puts("recovered"); }
void never(void) { abort(); }

// Each of these returns its argument plus one, and begins with another
// instruction. The last is one that Rift can step over only where it stands.
#define FUNCTION(name, code) long name(long); __asm__(".text; .type " #name ",@function; " #name ": " code "; ret; .size " #name ",.-" #name);
FUNCTION(exact_push, "push %rdi; pop %rax; inc %rax")
FUNCTION(exact_endbr, "endbr64; lea 1(%rdi),%rax")
FUNCTION(exact_load, "mov one(%rip),%rax; add %rdi,%rax")
FUNCTION(exact_compare, "cmpq $1,one(%rip); jne never; lea 1(%rdi),%rax")
FUNCTION(exact_jump, "jmp 1f; ud2; 1: lea 1(%rdi),%rax")
FUNCTION(exact_far_jump, "jmp plus_one")
FUNCTION(exact_pointer, "jmp *pointer(%rip)")
FUNCTION(stepped, "call plus_one")
__asm__("plus_one: lea 1(%rdi),%rax; ret; .data; one: .quad 1; pointer: .quad plus_one; .text");
// The code ends early in a page, whatever the compiler, and leaves Rift the rest.
__asm__(".section .text.last, \"ax\"; .p2align 12; ret; .text");

static long (*functions[])(long) = {exact_push, exact_endbr, exact_load, exact_compare, exact_jump, exact_far_jump, exact_pointer, stepped};
static volatile sig_atomic_t traps;

static void ignore(int signal) {}
static void count_trap(int signal) { traps++; }

static void call_all(void) {
	for (long i = 0, n = 1L << 40; i < 8; i++, n++)
		if (functions[i](n) != n + 1) abort();
}

static void *call_often(void *unused) {
	for (int i = 0; i < 25; i++) call_all();
	return NULL;
}

// round_of_calls calls each function 100 times on four threads, and once each in
// a copy of the process and in a child that shares its memory.
static void round_of_calls(void) {
	pthread_t threads[4];
	int status, before = traps;
	for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, call_often, NULL);
	if (!fork()) call_all(), _exit(0);
	if (!vfork()) call_all(), _exit(0);
	__asm__("int3");
	for (int i = 0; i < 2; i++)
		if (wait(&status) < 0 || status) abort();
	for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
	puts(traps == before + 1 ? "round" : "its own breakpoint was lost");
}

int main(int argc, char **argv) {
	void (*function)(int) = commit;
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (!strcmp(argv[1], "round") || !strcmp(argv[1], "rounds")) {
		sigaction(SIGTRAP, &(struct sigaction){.sa_handler = count_trap, .sa_flags = SA_NODEFER}, NULL);
		signal(SIGALRM, ignore);
		setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
		do round_of_calls(); while (argv[1][5]);
		for (;;) pause();
	}
	if (!strcmp(argv[1], "debugger")) { // SIGTRAP is blocked in this handler.
		signal(SIGTRAP, commit);
		__asm__("int3; int3");
	}
	if (!strcmp(argv[1], "child") && fork()) wait(NULL);
	if (!strcmp(argv[1], "program") && (vfork() || execl(argv[0], argv[0], "plain", NULL))) wait(NULL);
	if (!strcmp(argv[1], "recover")) recover();
#ifdef __PIE__
	if (!strcmp(argv[1], "library")) {
		dlclose(dlopen(argv[2], RTLD_NOW));
		function = dlsym(dlopen(argv[2], RTLD_NOW), "commit_in_library");
	}
#endif
	for (int i = 1; i <= 4; i++) function(i);
	for (;;) pause();
}
#endif
