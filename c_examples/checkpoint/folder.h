/* A working directory for one case, which is removed at exit. */
#ifndef FOLDER_H
#define FOLDER_H

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "../harness/harness.h"

static char folder[] = "/tmp/worldgate-XXXXXX";

static size_t count_files(void) {
    glob_t found;
    const size_t count = glob("*", 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

/* It fails if anything but the checkpoint is left. */
static void leave_folder(void) {
    unlink("run");
    CHECK(rmdir(folder) == 0);
}

static void enter_folder(void) {
    CHECK(mkdtemp(folder) && chdir(folder) == 0 && atexit(leave_folder) == 0);
}

#endif
