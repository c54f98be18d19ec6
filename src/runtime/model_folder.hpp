// The folder where StarPU keeps its bus calibration and performance models.
#pragma once

#include <filesystem>
#include <string>

namespace windrow::runtime {

// StarPU aborts when that folder cannot be written, or holds a file that another process is still
// writing or left half written. This picks a folder that works. Lock it around starpu_init and
// starpu_shutdown, which read and write those files.
class ModelFolder {
public:
    // `configuration` names the set-up, so that two set-ups do not keep recalibrating one folder.
    explicit ModelFolder(const std::string& configuration);
    ~ModelFolder();
    ModelFolder(const ModelFolder&) = delete;
    ModelFolder& operator=(const ModelFolder&) = delete;

    const std::filesystem::path& path() const { return path_; }

    // BasicLockable, across processes.
    void lock() const;
    void unlock() const;

    // Deletes the calibration and our models unless all are as `approve_calibration` last saw them.
    void drop_damaged_calibration() const;
    void approve_calibration() const;

private:
    bool adopt(const std::filesystem::path& path);

    std::filesystem::path path_;
    int lock_file_ = -1;
};

} // namespace windrow::runtime
