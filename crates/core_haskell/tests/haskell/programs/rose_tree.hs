module Rose where

class Total a where
  total :: a -> Int

data Rose a = Rose a (Forest a)
data Forest a = Forest [Rose a]

instance Total Int where total = id
instance Total a => Total [a] where total = foldr ((+) . total) 0
instance Total a => Total (Rose a) where total (Rose x below) = total x + total below
instance Total a => Total (Forest a) where total (Forest trees) = total trees

leaf x = Rose x (Forest [])

split tree = (own, rest)
  where
    Rose top below = tree
    (own, rest) = (total top, total below)

-- >>> split
-- :: Total a => Rose a -> (Int, Int)
-- >>> split (Rose [1, 2] (Forest [leaf [3], leaf [4, 5]]))
-- (3,12) :: (Int, Int)
