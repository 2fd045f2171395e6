from .charts import eigenvectors as eigenvectors
from .charts import layers as layers
from .charts import phase_plane as phase_plane
from .charts import pixel_links as pixel_links
from .charts import sweep as sweep
