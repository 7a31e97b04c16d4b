/* An ALSA capture device that plays a raw file in a loop, paced by the clock.
 *
 * Settings: file, channels, rate, bits (16 or 32), and speed (times real time).
 * While FILE.unplugged exists it fails as a pulled USB device does; while FILE.stalled exists it
 * delivers nothing and reports nothing; FILE.overrun causes one overrun, and is removed. Like a real
 * card, it has one reader at a time.
 */
#include <alsa/asoundlib.h>
#include <alsa/pcm_external.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/timerfd.h>

typedef struct {
    snd_pcm_ioplug_t io;
    char path[PATH_MAX];
    int file;
    long frame_bytes, file_frames, frames_per_second;
    double last_s, captured;
} microphone;

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static int marked(const char *path, const char *condition) {
    char marker[PATH_MAX + 16];
    snprintf(marker, sizeof marker, "%s.%s", path, condition);
    return access(marker, F_OK) == 0;
}

static int set_timer(snd_pcm_ioplug_t *io, long interval_ns) {
    struct timespec interval = {interval_ns / 1000000000, interval_ns % 1000000000};
    long first_ns = interval_ns ? interval_ns + interval_ns / 100 : 0; /* never a frame early */
    struct itimerspec timer = {interval, {first_ns / 1000000000, first_ns % 1000000000}};
    return timerfd_settime(io->poll_fd, 0, &timer, NULL);
}

static int on_prepare(snd_pcm_ioplug_t *io) {
    microphone *mic = io->private_data;
    mic->captured = 0;
    return marked(mic->path, "unplugged") ? -ENODEV : 0;
}

static int on_start(snd_pcm_ioplug_t *io) {
    microphone *mic = io->private_data;
    mic->last_s = now_s();
    /* As a card's interrupt does, it wakes the reader once a period. */
    return set_timer(io, 1e9 * io->period_size / mic->frames_per_second + 1);
}

static int on_stop(snd_pcm_ioplug_t *io) { return set_timer(io, 0); }

static snd_pcm_sframes_t on_pointer(snd_pcm_ioplug_t *io) {
    microphone *mic = io->private_data;
    if (marked(mic->path, "unplugged")) {
        snd_pcm_ioplug_set_state(io, SND_PCM_STATE_DISCONNECTED);
        return -ENODEV;
    }
    if (io->state == SND_PCM_STATE_RUNNING && marked(mic->path, "overrun")) {
        char marker[PATH_MAX + 16];
        snprintf(marker, sizeof marker, "%s.overrun", mic->path);
        unlink(marker);
        snd_pcm_ioplug_set_state(io, SND_PCM_STATE_XRUN);
    }
    if (io->state == SND_PCM_STATE_XRUN) return -EPIPE;
    double at_s = now_s();
    if (io->state == SND_PCM_STATE_RUNNING && !marked(mic->path, "stalled"))
        mic->captured += (at_s - mic->last_s) * mic->frames_per_second;
    mic->last_s = at_s;
    /* It waits for a slow reader, so that a busy test machine loses no sound. */
    double full = io->appl_ptr + io->buffer_size - 1;
    if (mic->captured > full) mic->captured = full;
    return mic->captured;
}

static snd_pcm_sframes_t on_transfer(snd_pcm_ioplug_t *io, const snd_pcm_channel_area_t *areas,
                                     snd_pcm_uframes_t offset, snd_pcm_uframes_t frames) {
    microphone *mic = io->private_data;
    char *out = (char *)areas->addr + offset * mic->frame_bytes;
    long ahead = (offset + io->buffer_size - io->appl_ptr % io->buffer_size) % io->buffer_size;
    for (long done = 0; done < (long)frames;) {
        long at = (io->appl_ptr + ahead + done) % mic->file_frames;
        ssize_t bytes = pread(mic->file, out + done * mic->frame_bytes,
                              (frames - done) * mic->frame_bytes, at * mic->frame_bytes);
        if (bytes <= 0) return -EIO;
        done += bytes / mic->frame_bytes;
    }
    return frames;
}

static int on_poll(snd_pcm_ioplug_t *io, struct pollfd *fds, unsigned count,
                   unsigned short *events) {
    uint64_t expirations;
    if (read(io->poll_fd, &expirations, sizeof expirations) < 0 && errno != EAGAIN) return -errno;
    snd_pcm_sframes_t position = on_pointer(io);
    if (position < 0)
        *events = POLLIN | POLLERR;
    else
        *events = position - io->appl_ptr >= io->period_size ? POLLIN : 0;
    return 0;
}

static int on_close(snd_pcm_ioplug_t *io) {
    microphone *mic = io->private_data;
    close(mic->file);
    close(io->poll_fd);
    free(mic);
    return 0;
}

static const snd_pcm_ioplug_callback_t callbacks = {
    .prepare = on_prepare, .start = on_start,       .stop = on_stop,   .pointer = on_pointer,
    .transfer = on_transfer, .poll_revents = on_poll, .close = on_close,
};

static long setting(snd_config_t *conf, const char *name) {
    snd_config_t *node;
    long value = 0;
    if (snd_config_search(conf, name, &node) == 0) snd_config_get_integer(node, &value);
    return value;
}

SND_PCM_PLUGIN_DEFINE_FUNC(fake) {
    snd_config_t *node;
    const char *path;
    if (stream != SND_PCM_STREAM_CAPTURE || snd_config_search(conf, "file", &node) ||
        snd_config_get_string(node, &path))
        return -EINVAL;
    if (marked(path, "unplugged")) return -ENODEV;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return -errno;
    if (flock(file, LOCK_EX | LOCK_NB)) {
        close(file);
        return -EBUSY;
    }
    long channels = setting(conf, "channels"), rate = setting(conf, "rate");
    long bits = setting(conf, "bits");

    microphone *mic = calloc(1, sizeof *mic);
    snprintf(mic->path, sizeof mic->path, "%s", path);
    mic->file = file;
    mic->frame_bytes = channels * bits / 8;
    mic->file_frames = lseek(file, 0, SEEK_END) / mic->frame_bytes;
    mic->frames_per_second = rate * setting(conf, "speed");
    snd_pcm_ioplug_t *io = &mic->io;
    io->version = SND_PCM_IOPLUG_VERSION;
    io->name = "fake microphone";
    io->callback = &callbacks;
    io->private_data = mic;
    io->flags = SND_PCM_IOPLUG_FLAG_BOUNDARY_WA;
    io->poll_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    io->poll_events = POLLIN;
    int error = snd_pcm_ioplug_create(io, name, stream, mode);
    if (error < 0) return error;

    unsigned access = SND_PCM_ACCESS_MMAP_INTERLEAVED; /* as a card has */
    unsigned format = bits == 16 ? SND_PCM_FORMAT_S16_LE : SND_PCM_FORMAT_S32_LE;
    snd_pcm_ioplug_set_param_list(io, SND_PCM_IOPLUG_HW_ACCESS, 1, &access);
    snd_pcm_ioplug_set_param_list(io, SND_PCM_IOPLUG_HW_FORMAT, 1, &format);
    snd_pcm_ioplug_set_param_minmax(io, SND_PCM_IOPLUG_HW_CHANNELS, channels, channels);
    snd_pcm_ioplug_set_param_minmax(io, SND_PCM_IOPLUG_HW_RATE, rate, rate);
    snd_pcm_ioplug_set_param_minmax(io, SND_PCM_IOPLUG_HW_PERIOD_BYTES, 64 * mic->frame_bytes,
                                    16384 * mic->frame_bytes);
    snd_pcm_ioplug_set_param_minmax(io, SND_PCM_IOPLUG_HW_PERIODS, 2, 64);
    *pcmp = io->pcm;
    return 0;
}

SND_PCM_PLUGIN_SYMBOL(fake);
