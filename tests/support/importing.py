from ingest.files.importing import import_recordings
from ingest.files.reading import read_each


def import_paths(paths, cluster="imported"):
    return import_recordings(read_each(paths), cluster)
