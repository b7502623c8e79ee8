/* A working directory for one case, which is removed at exit. */
#ifndef FOLDER_H
#define FOLDER_H

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "../harness/harness.h"

static char folder[] = "worldgate-XXXXXX";

static inline size_t count_files(void) {
    DIR* files = opendir(".");
    CHECK(files);
    size_t count = 0;
    for (struct dirent* file; (file = readdir(files));) count += file->d_name[0] != '.';
    closedir(files);
    return count;
}

/* It fails if anything but the checkpoint is left. */
static void leave_folder(void) {
    unlink("run");
    CHECK(chdir("..") == 0 && rmdir(folder) == 0);
}

static void enter_folder(void) {
#ifdef _WIN32
    CHECK(chdir(getenv("TEMP")) == 0 && mktemp(folder) && mkdir(folder) == 0);
#else
    CHECK(chdir("/tmp") == 0 && mkdtemp(folder));
#endif
    CHECK(chdir(folder) == 0 && atexit(leave_folder) == 0);
}

#endif
