// Shows libibumad the stand-in's folder in place of the kernel's sysfs and devices.
// Each umad device there is a socket, on which read, write and poll work as they are.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define NEXT(name, result, ...) ((result (*)(__VA_ARGS__))dlsym(RTLD_NEXT, name))
#define STARTS(path, prefix) (strncmp(path, prefix, strlen(prefix)) == 0)

static const char *moved(const char *path, char *room) {
	if (!STARTS(path, "/sys/class/infiniband") && !STARTS(path, "/dev/infiniband"))
		return path;
	snprintf(room, PATH_MAX, "%s%s", getenv("STANDIN_ROOT"), path);
	return room;
}

int open(const char *path, int flags, int mode) {
	char room[PATH_MAX];
	if (!STARTS(path, "/dev/infiniband/umad"))
		return NEXT("open", int, const char *, int, int)(moved(path, room), flags, mode);
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	strncpy(address.sun_path, moved(path, room), sizeof address.sun_path - 1);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	return connect(fd, (struct sockaddr *)&address, sizeof address) == 0 ? fd : (close(fd), -1);
}

DIR *opendir(const char *path) {
	char room[PATH_MAX];
	return NEXT("opendir", DIR *, const char *)(moved(path, room));
}

int scandir(const char *path, struct dirent ***list, int (*keep)(const struct dirent *), int (*order)(const struct dirent **, const struct dirent **)) {
	char room[PATH_MAX];
	return NEXT("scandir", int, const char *, void *, void *, void *)(moved(path, room), list, keep, order);
}

// A port takes an agent if a file beside its socket says that it has the agent's queue pair.
int ioctl(int fd, unsigned long request, void *argument) {
	const unsigned umad_magic = 0x1b, register_agent = 1;
	if ((request >> 8 & 0xff) != umad_magic)
		return NEXT("ioctl", int, int, unsigned long, void *)(fd, request, argument);
	if ((request & 0xff) != register_agent)
		return 0;
	struct { unsigned id, methods[4]; unsigned char queue_pair, class; } *agent = argument;
	struct sockaddr_un address = {0};
	socklen_t length = sizeof address;
	char path[PATH_MAX];
	getpeername(fd, (struct sockaddr *)&address, &length);
	snprintf(path, sizeof path, "%s.qp%d", address.sun_path, agent->queue_pair);
	agent->id = agent->class;
	return access(path, F_OK) == 0 ? 0 : (errno = EPROTONOSUPPORT, -1);
}
