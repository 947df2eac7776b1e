class Size a where
  size :: a -> Int

instance Size Int where size _ = 1
instance (Size a, Size b) => Size (a, b) where size (a, b) = size a + size b

data Nested a = Flat a | Deeper (Nested (a, a))

instance Size a => Size (Nested a) where
  size (Flat x) = size x
  size (Deeper rest) = size rest

grow :: Size a => Int -> a -> Int
grow 0 x = size x
grow n x = grow (n - 1) (x, x)

-- >>> grow 10 0
-- 1024 :: Int
-- >>> size (Deeper (Deeper (Flat ((1, 2), (3, 4)))))
-- 4 :: Int
-- >>> size . Deeper
-- :: Size a => Nested (a, a) -> Int
