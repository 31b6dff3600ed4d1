/* Any Chakra trace is refused, or runs to a status. A line "--" parts the ranks' files; a part that
 * starts with a brace is the file of groups. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"

#define PARTS_MAX 5

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char folder[] = "/tmp/weft-fuzz-XXXXXX";
    INSIST(mkdtemp(folder));
    struct text keys = {0};
    text_printf(&keys, "op: file, path: %s/t.0.et, size: 1kB, streams: %s", folder,
                size % 2 ? "one" : "per-group");
    struct label paths[PARTS_MAX];
    size_t count = 0;
    for (bool more = true; more && count < PARTS_MAX; count++) {
        const uint8_t *end = memmem(data, size, "\n--\n", 4);
        size_t length = end ? (size_t)(end - data) : size;
        bool is_groups = count && length && data[0] == '{';
        paths[count] = label_printf("%s/t.%zu.%s", folder, count, is_groups ? "json" : "et");
        FILE *file = fopen(paths[count].text, "wb");
        INSIST(file && fwrite(data, 1, length, file) == length && fclose(file) == 0);
        if (is_groups) {
            text_printf(&keys, ", groups: %s", paths[count].text);
        }
        more = end && !is_groups;
        data += more ? length + 4 : 0;
        size -= more ? length + 4 : 0;
    }
    fuzz_item(text_chars(&keys));
    while (count--) {
        INSIST(unlink(paths[count].text) == 0);
    }
    INSIST(rmdir(folder) == 0);
    text_free(&keys);
    return 0;
}
