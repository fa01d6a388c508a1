/* Memory that a preloaded library shares with the test that started the daemon. */
#ifndef FAULTS_SHARED_FILE_H
#define FAULTS_SHARED_FILE_H

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Maps the file that the environment variable names, or aborts. */
static inline void *map_shared_file(const char *variable, size_t size)
{
    const char *path = getenv(variable);
    int file = path ? open(path, O_RDWR) : -1;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED)
        abort();
    close(file);
    return memory;
}

#endif
